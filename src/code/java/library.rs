//! Which classes are not the user's own, by their packages.

const PLATFORM: [&str; 10] = [
    "android.",
    "com.android.internal.",
    "com.android.okhttp.",
    "com.android.org.",
    "dalvik.",
    "java.",
    "javax.",
    "jdk.",
    "libcore.",
    "sun.",
];

/// These are in `android.`, but come with the app.
const SUPPORT_LIBRARIES: [&str; 2] = ["android.arch.", "android.support."];

const DEPENDENCIES: [&str; 38] = [
    "androidx.",
    "app.cash.sqldelight.",
    "coil.",
    "coil3.",
    "com.airbnb.lottie.",
    "com.bumptech.glide.",
    "com.facebook.react.",
    "com.fasterxml.",
    "com.google.android.exoplayer2.",
    "com.google.android.gms.",
    "com.google.android.material.",
    "com.google.common.",
    "com.google.firebase.",
    "com.google.flatbuffers.",
    "com.google.gson.",
    "com.google.protobuf.",
    "com.squareup.moshi.",
    "com.squareup.picasso.",
    "com.squareup.wire.",
    "dagger.",
    "io.flutter.",
    "io.grpc.",
    "io.ktor.",
    "io.reactivex.",
    "j$.",
    "kotlin.",
    "kotlinx.",
    "okhttp3.",
    "okio.",
    "org.apache.",
    "org.bouncycastle.",
    "org.chromium.",
    "org.jetbrains.",
    "org.json.",
    "org.koin.",
    "org.slf4j.",
    "retrofit2.",
    "scala.",
];

fn is_in(packages: &[&str], class: &str) -> bool {
    packages.iter().any(|package| class.starts_with(package))
}

/// Whether it comes with Android, and so is in no APK.
pub(crate) fn is_platform(class: &str) -> bool {
    is_in(&PLATFORM, class) && !is_in(&SUPPORT_LIBRARIES, class)
}

/// Whether it is Android's, Java's, Kotlin's or a well-known dependency's.
pub(super) fn is_library(class: &str) -> bool {
    is_in(&PLATFORM, class) || is_in(&DEPENDENCIES, class)
}
