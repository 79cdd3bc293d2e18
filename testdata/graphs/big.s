# An interpreter with 1,024 handlers, each of which has its own jump through the table.
	.intel_syntax noprefix
	.altmacro
	.macro next
	movzx eax, word ptr [rdi]
	cmp eax, 1023
	ja 1f
	lea rdx, [rip + table]
	movsxd rax, dword ptr [rdx + rax * 4]
	add rax, rdx
	jmp rax
1:	ret
	.endm
	.macro handler number
.Lhandler\number:
	add rdi, 2
	next
	.pushsection .rodata
	.long .Lhandler\number - table
	.popsection
	.endm

	.section .rodata
table:
	.text
	.globl big
	.type big, @function
big:
	next
	n = 0
	.rept 1024
	handler %n
	n = n + 1
	.endr
	.size big, .-big
