# Layouts that a compiler makes only now and then. Only `outlined` has a loop.
	.intel_syntax noprefix
	.macro function name
	.globl \name; .protected \name; .type \name, @function
\name:
	.endm

	function give_up
	push rax
	call abort@PLT
	.size give_up, .-give_up

	function give_up_later
	jmp give_up
	.size give_up_later, .-give_up_later

# What follows the call is another branch, which leads back to it.
	.macro checks name, callee
	function \name
	test edi, edi
	js 2f
1:	call \callee
	.p2align 4
2:	test esi, esi
	js 1b
	jz 3f
	ret
3:	call \callee
	.size \name, .-\name
	.endm
	checks own_callee, give_up_later
	checks imported_callee, unheard_of@PLT

# Go's check of the stack's size.
	function go_step
1:	cmp rsp, [r14 + 16]
	jbe 2f
	ret
2:	call morestack@PLT
	jmp 1b
	.size go_step, .-go_step
	.section .go.buildinfo, "a"
	.byte 0

# LLVM can make a cold part a function of its own. This loop has one.
	.text
	function outlined
1:	test edi, edi
	jns 2f
	call outlined.cold.1
2:	dec edi
	jnz 1b
	ret
	.size outlined, .-outlined

	.type outlined.cold.1, @function
outlined.cold.1:
	neg edi
	ret
	.size outlined.cold.1, .-outlined.cold.1

# Nothing bounds the index, and the word behind the table leads into the middle of a `movabs`, where
# the bytes read as a loop. The function has 10 instructions.
	function unbounded
	lea rcx, [rip + 4f]
	movsxd rax, dword ptr [rcx + rdi * 4]
	add rax, rcx
	jmp rax
1:	jmp 3f
2:	movabs rax, 0xfeeb
	ret
3:	test esi, esi
	jz 2b
	ret
	.size unbounded, .-unbounded
	.section .rodata
4:	.long 1b - 4b, 3b - 4b, 2b + 2 - 4b
