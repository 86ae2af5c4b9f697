#include "support/machine.hpp"

#include "support/text.hpp"

namespace pcclab::test {

Rom assemble(const Workspace& workspace, const std::string& text) {
    workspace.write("program.s", text + '\n');
    const auto tools = workspace.shell(
        "riscv64-unknown-elf-as -march=rv64imac_zicsr_zifencei_zbb_zbs -mno-relax program.s -o program.o && "
        "riscv64-unknown-elf-ld -Ttext=0x10000 -Tbss=0x10000000 program.o -o program && "
        "riscv64-unknown-elf-objcopy -O binary -j .text program program.bin");
    if (tools.status != 0) throw std::runtime_error(tools.err);
    const std::string bytes = workspace.read("program.bin");
    return {bytes.begin(), bytes.end()};
}

Rom function_of(const std::string& text) {
    // Memory needs eight bytes.
    return assemble(Workspace{}, text + "\nret\n.zero 8");
}

std::map<cores::Address, std::string> objdump(const Workspace& workspace) {
    std::map<cores::Address, std::string> instructions;
    const auto listing =
        workspace.shell("riscv64-unknown-elf-objdump -d -M no-aliases --no-show-raw-insn program");
    for (const std::string& line : split(listing.out, '\n')) {
        const std::vector<std::string> fields = split(line, '\t');
        if (fields.size() < 2) continue;
        // A space starts a comment or a symbol.
        instructions[std::stoull(fields[0], nullptr, 16)] =
            fields[1] + (fields.size() > 2 ? ' ' + split(fields[2], ' ')[0] : "");
    }
    return instructions;
}

Machine::Machine(CoreChoice::Kind kind, Rom rom, std::size_t ram_size)
    : ram(ram_size), rom_(std::move(rom)), fast_(rom_, PCCLAB_ROM_BASE) {
    const cores::CodeView code{rom_, PCCLAB_ROM_BASE};
    if (kind == CoreChoice::Kind::rtl) other_ = std::make_unique<cores::RtlEngine>(code);
    if (kind == CoreChoice::Kind::lockstep) other_ = std::make_unique<cores::LockstepEngine>(fast_, code);
}

cores::CallOutcome Machine::run(const cores::Call& call) {
    Host host;
    return (other_ ? *other_ : fast_).run(call, {rom_, ram}, host);
}

}  // namespace pcclab::test
