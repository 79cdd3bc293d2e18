//! How much of a name a label shows.

/// How much of the part before the parameters is shown. Each language has its own reading of these.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PathDetail<'a> {
    /// As people type it: no package and no generic arguments.
    Bare,
    /// With the generic arguments that are short.
    Short,
    /// With all generic arguments.
    Arguments,
    /// With this word in place of the generic arguments that hold it.
    Word(&'a str),
    /// With its package, or its trait.
    Qualified,
    /// With both the trait and all generic arguments.
    QualifiedArguments,
}

impl PathDetail<'_> {
    pub(super) fn is_qualified(self) -> bool {
        matches!(self, Self::Qualified | Self::QualifiedArguments)
    }

    /// Whether generic arguments are shown that are spelled `text`.
    pub(super) fn shows_arguments(self, text: &str) -> bool {
        const LONGEST_SHORT: usize = 15;
        match self {
            Self::Bare => false,
            Self::Short | Self::Word(_) | Self::Qualified => text.len() <= LONGEST_SHORT,
            Self::Arguments | Self::QualifiedArguments => true,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ParameterDetail {
    /// Types without packages or generic arguments, or a script without its folder.
    Short,
    /// With what most often tells overloads apart.
    Long,
}

/// The forms that a label can take short of the full name, in the order in which they are tried.
pub(super) const FORMS: [(PathDetail, ParameterDetail); 6] = [
    (PathDetail::Short, ParameterDetail::Short),
    (PathDetail::Qualified, ParameterDetail::Short),
    (PathDetail::Arguments, ParameterDetail::Short),
    (PathDetail::Short, ParameterDetail::Long),
    (PathDetail::QualifiedArguments, ParameterDetail::Short),
    (PathDetail::QualifiedArguments, ParameterDetail::Long),
];

/// What stands on each side of a [`PathDetail::Word`]. It can be typed on any keyboard.
pub(super) const ELLIPSIS: &str = "...";
