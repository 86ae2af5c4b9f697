/* The addresses and limits are those of abi/pcclab_abi.h. Data starts above the 8 KiB stack. */
MEMORY {
    rom (rx) : ORIGIN = 0x00010000, LENGTH = 0x00100000
    ram (rw) : ORIGIN = 0x10000000 + 0x2000, LENGTH = 0x01000000 - 0x2000
}

PHDRS {
    header PT_LOAD FLAGS(4);
    code PT_LOAD FLAGS(5);
    constants PT_LOAD FLAGS(4);
    data PT_LOAD FLAGS(6);
}

ENTRY(pcclab_header)

SECTIONS {
    .pcclab.header : { KEEP(*(.pcclab.header)) } > rom :header
    .text : { *(.text .text.*) } > rom :code
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > rom :constants
    .data : { *(.data .data.* .sdata .sdata.*) } > ram :data
    .bss : { *(.sbss .sbss.* .bss .bss.* COMMON) } > ram :data
    .pcclab.getters 0 (INFO) : { KEEP(*(.pcclab.getters)) }
    .pcclab.needs 0 (INFO) : { KEEP(*(.pcclab.needs)) }
    /DISCARD/ : { *(.eh_frame .comment .note.*) }
}
