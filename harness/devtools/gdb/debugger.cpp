// A GDB remote stub for firmware.
//
// GDB sends a packet and the stub answers it: `g` and `P` for registers, `m` and `M` for memory, `Z` and `z`
// for breakpoints and watchpoints, and `q` for queries. After `c` (continue) or `s` (step) the stub answers
// only when the program stops, with the signal that stopped it. The stub is the engine's tracer, so it checks
// for a stop before each instruction, and never changes the code. `bc` and `bs` go backwards through the
// History.
#include "devtools/gdb/debugger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "elf/variables.hpp"
#include "runtime/fault.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"
#include "system/shell.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

using cores::Address;

constexpr std::size_t pc_number = History::pc_number;

std::string hex_of(const void* bytes, std::size_t size) {
    return cores::to_hex({static_cast<const std::uint8_t*>(bytes), size});
}

/// Removes the hexadecimal number at the start of `text`, with the one separator after it, and returns it.
std::uint64_t take_number(std::string_view& text) {
    std::uint64_t value = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), value, 16).ptr;
    text.remove_prefix(std::min<std::size_t>(text.size(), static_cast<std::size_t>(end - text.data()) + 1));
    return value;
}

/// Describes the registers to GDB. With no operating system named, GDB would assume Linux and step by
/// planting breakpoints.
std::string target_description() {
    std::string text =
        R"(<target version="1.0"><architecture>riscv:rv64</architecture><osabi>none</osabi><feature name="org.gnu.gdb.riscv.cpu">)";
    for (std::size_t i = 0; i < pc_number; ++i) text += fmt::format(R"(<reg name="x{}" bitsize="64"/>)", i);
    return text + R"(<reg name="pc" bitsize="64" type="code_ptr"/></feature></target>)";
}

/// Returns the piece of `whole` that a request "...:OFFSET,LENGTH" asks for.
std::string piece_of(const std::string& whole, std::string_view request) {
    request.remove_prefix(request.rfind(':') + 1);
    const std::uint64_t offset = std::min<std::uint64_t>(take_number(request), whole.size());
    const std::string piece = whole.substr(offset, take_number(request));
    return (offset + piece.size() < whole.size() ? 'm' : 'l') + piece;
}

}  // namespace

void Debugger::attach_to(cores::Instance& nic) {
    nic.attach(*this);
    nic.attach_to_checked_build(*this);
}

cores::Tracer* Debugger::before(cores::Instance& nic, const cores::Event& event) {
    constexpr std::uint64_t handlers_between_polls = 4096;
    nic_ = nullptr;
    if (attached_ && ++handlers_ % handlers_between_polls == 0 && link_.wants_attention())
        interrupted_ = true;
    if (nic.checked_build() != nullptr) optimised_ = &nic;
    if (!builds_.contains(&nic.firmware().image()) ||
        (image_ && (!attached_ || image_ != nic.firmware().shared_image())))
        return nullptr;
    const bool matches = filter_.matches(nic, event);
    if (!matches && !is_in_past(nic, event)) return nullptr;
    nic_ = &nic;
    if (std::exchange(image_of_history_, &nic.firmware().image()) != &nic.firmware().image()) history_ = {};
    history_.begin_call({nic.nic_state().now, nic.nic_state().host, event});
    if (matches && !image_) image_ = nic.firmware().shared_image();
    return this;
}

/// To trace every handler of a fabric would take too long, so a host or a flow must be chosen.
bool Debugger::is_in_past(const cores::Instance& nic, const cores::Event& event) const {
    if (image_ || (!filter_.host && !filter_.flows)) return false;
    return HandlerFilter{filter_.host, filter_.flows, Time{}, filter_.from}.matches(nic, event);
}

void Debugger::connect() {
    has_connected_ = true;
    call_told_ = history_.call_number();
    write_file(elf_path(), image_->file);
    unpack_embedded("pcc-api/", folder_.path());
    unpack_embedded("firmware/", folder_.path());
    std::string type = cores::Variables{image_, nic_->slot()}.context_type();
    // The type's name goes into a script, and comes from a file that anyone may have made.
    if (type.empty() || !std::ranges::all_of(type, [](char c) {
            return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == ' ';
        }))
        type = "unsigned";
    const fs::path script = folder_.path() / "connect.gdb";
    write_file(
        script,
        fmt::format("file \"{}\"\ndirectory {}\ntarget remote 127.0.0.1:{}\nset $context = ({} *) {:#x}\n",
                    elf_path().string(), folder_.path().string(), link_.port(), type, image_->context()));
    link_.listen();
    announce_(fmt::format(
        "stopped {}, and waiting on 127.0.0.1:{}. In another terminal, run\n  gdb-multiarch -x {}",
        location_text(), link_.port(), shell_word(script.string())));
    attached_ = link_.accept();
}

void Debugger::detach() {
    attached_ = false;
    while (history_.step_forward()) continue;
    link_.close();
}

void Debugger::before(Address pc, std::span<std::uint64_t, 32> registers, cores::Memory memory,
                      cores::CallCost /*so_far*/) {
    std::ranges::copy(registers, registers_.begin());
    registers_[pc_number] = pc;
    history_.add(registers_, memory);
    if (image_ && !has_connected_) connect();
    if (!attached_) return;
    if (interrupted_ || stepping_ || breakpoints_.contains(pc))
        stop(std::exchange(interrupted_, false) ? "S02" : "S05");
    // GDB expects a RISC-V core to stop ahead of the access, and steps over it by itself.
    while (const auto hit = attached_ ? watchpoint_hit() : std::nullopt) stop(*hit);
    std::copy(&registers_[1], &registers_[pc_number], &registers[1]);
}

void Debugger::after(cores::Instance& /*nic*/, const cores::FinishedHandler& handler) {
    if (nic_ == nullptr || !attached_ || handler.outcome.trap == cores::Trap::none) return;
    const std::string fault =
        cores::FirmwareFault{*image_, handler.outcome, describe_handling(handler.event)}.what() +
        std::string{"\n"};
    link_.send('O' + hex_of(fault.data(), fault.size()));
    has_trapped_ = true;
    stop("S0b");
    if (attached_) link_.send("X0b");
    detach();
}

bool Debugger::finish(bool firmware_faulted) {
    // GDB reports these as the program's exit status, so they are the ones that pcclab exits with.
    if (attached_) link_.send(firmware_faulted ? "W03" : "W00");
    detach();
    return image_ != nullptr;
}

cores::Memory Debugger::shown_memory() {
    return history_.is_at_present() ? nic_->memory() : cores::Memory{image_->rom, history_.ram()};
}

std::optional<std::string> Debugger::watchpoint_hit() {
    if (watchpoints_.empty()) return std::nullopt;
    const auto [address, width, reads, writes] = next_access(shown_registers(), shown_memory());
    for (const auto& [kind, start, size] : watchpoints_) {
        const bool fits = (reads && kind != PointType::write) || (writes && kind != PointType::read);
        if (!fits || address >= start + size || start >= address + width) continue;
        const char* prefix = kind == PointType::read ? "r" : (kind == PointType::access ? "a" : "");
        return fmt::format("T05{}watch:{:x};", prefix, std::max(start, address));
    }
    return std::nullopt;
}

/// Backwards too, a watchpoint stops the program before it has passed the access.
std::string Debugger::go_back() {
    do {
        if (!history_.step_back()) return "T05replaylog:begin;";
        if (const auto hit = watchpoint_hit()) {
            history_.step_forward();
            return *hit;
        }
    } while (!stepping_ && !breakpoints_.contains(shown_registers()[pc_number]));
    return "S05";
}

std::optional<std::string> Debugger::go_forward() {
    while (!history_.is_at_present()) {
        if (auto hit = watchpoint_hit()) return hit;
        history_.step_forward();
        if (stepping_ || breakpoints_.contains(shown_registers()[pc_number])) return "S05";
        if (has_trapped_ && history_.is_at_present()) return "S0b";
    }
    return std::nullopt;
}

void Debugger::report_stop(const std::string& reason) {
    if (std::exchange(call_told_, history_.call_number()) != history_.call_number()) {
        const std::string text = '[' + location_text() + "]\n";
        link_.send('O' + hex_of(text.data(), text.size()));
    }
    link_.send(reason);
}

void Debugger::stop(const std::string& reason) {
    if (std::exchange(running_, false)) report_stop(reason);
    while (const std::optional<std::string> packet = link_.receive()) {
        const char kind = packet->empty() ? ' ' : packet->front();
        if (*packet == "bc" || *packet == "bs") {
            stepping_ = *packet == "bs";
            report_stop(go_back());
            continue;
        }
        if (std::string_view{"cCsS"}.find(kind) != std::string_view::npos) {
            stepping_ = kind == 's' || kind == 'S';
            const std::optional<std::string> in_past = go_forward();
            running_ = !in_past;
            if (running_) return;
            report_stop(*in_past);
            continue;
        }
        if (kind == 'D') link_.send("OK");
        if (kind == 'D' || kind == 'k') break;
        link_.send(kind == '?' ? reason : answer(*packet));
    }
    detach();
}

/// An empty answer means that the packet is not supported.
std::string Debugger::answer(std::string_view packet) {
    if (packet.empty() || packet.front() == 'q') return query(packet);
    std::string_view rest = packet.substr(1);
    const std::uint64_t first = take_number(rest);
    switch (packet.front()) {
    case 'g':
        return hex_of(shown_registers().data(), sizeof registers_);
    case 'P': {
        const auto bytes = cores::from_hex(rest);
        if (!history_.is_at_present() || first >= pc_number || !bytes ||
            bytes->size() != sizeof registers_[0])
            return "E01";
        if (first != 0) std::memcpy(&registers_[first], bytes->data(), bytes->size());
        note_write();
        return "OK";
    }
    case 'm':
        return read_memory(first, take_number(rest));
    case 'M':
        return write_memory(first, rest.substr(rest.find(':') + 1));
    case 'Z':
    case 'z': {
        const Address address = take_number(rest);
        const auto update = [&](auto& points, const auto& point) {
            points.erase(point);
            if (packet.front() == 'Z') points.insert(point);
        };
        if (const auto kind = static_cast<PointType>(first);
            kind == PointType::breakpoint || kind == PointType::hardware_breakpoint) {
            update(breakpoints_, address);
        } else {
            update(watchpoints_, std::tuple{kind, address, take_number(rest)});
        }
        return "OK";
    }
    case 'H':
    case 'T':
        return "OK";
    default:
        return "";
    }
}

std::string Debugger::query(std::string_view packet) {
    if (packet.starts_with("qSupported"))
        return "PacketSize=4000;qXfer:features:read+;qXfer:exec-file:read+;ReverseStep+;ReverseContinue+";
    if (packet.starts_with("qXfer:features:read:")) return piece_of(target_description(), packet);
    if (packet.starts_with("qXfer:exec-file:read:")) return piece_of(elf_path(), packet);
    // If GDB thinks that it attached to the program, quitting it lets the run go on.
    if (packet.starts_with("qAttached")) return "1";
    if (!packet.starts_with("qRcmd,")) return "";
    const cores::ByteString command =
        cores::from_hex(packet.substr(packet.find(',') + 1)).value_or(cores::ByteString{});
    const std::string text = monitor({command.begin(), command.end()}) + '\n';
    return hex_of(text.data(), text.size());
}

std::string Debugger::read_memory(Address address, std::uint64_t size) {
    constexpr std::uint64_t most = 0x2000;
    const cores::Memory memory = shown_memory();
    cores::ByteString bytes;
    for (std::uint8_t byte = 0;
         bytes.size() < std::min(size, most) && memory.load(address + bytes.size(), byte);)
        bytes.push_back(byte);
    return bytes.empty() ? "E01" : cores::to_hex(bytes);
}

std::string Debugger::write_memory(Address address, std::string_view hex) {
    if (!history_.is_at_present()) return "E01";
    const auto bytes = cores::from_hex(hex);
    const auto store = [&](std::uint8_t byte) { return nic_->memory().store(address++, byte); };
    const bool is_written = bytes && std::ranges::all_of(*bytes, store);
    note_write();
    return is_written ? "OK" : "E01";
}

void Debugger::note_write() {
    history_.amend(registers_, nic_->memory());
    if (optimised_ != nullptr && optimised_->checked_build() == nic_) optimised_->answer_from_checked_build();
}

std::string Debugger::monitor(const std::string& command) {
    if (command == "where") return location_text();
    if (command == "flow") {
        filter_ = {history_.call().host};
        filter_.choose_flows(std::array{tag_text(history_.call().event.flow_tag)});
        return "following this flow alone";
    }
    if (command == "all") {
        filter_ = {};
        return "following every flow of every host";
    }
    if (command != "context") {
        return "monitor where    the host, flow, event and time\n"
               "monitor context  each field of the flow's context\n"
               "monitor flow     from now on, stop in this flow alone\n"
               "monitor all      from now on, stop in any flow";
    }
    std::vector<std::string> lines;
    for (const cores::Field& field : cores::Variables{image_, nic_->slot()}.context()) {
        lines.push_back(fmt::format("{} = {}", field.name, field.read(shown_memory())));
    }
    return join(lines, "\n");
}

std::string Debugger::location_text() const {
    const auto& [time, host, event] = history_.call();
    return fmt::format("at {} on host {}, in the {} event of flow {:#010x}", rounded_text(time), host,
                       name_of(event.type), event.flow_tag);
}

}  // namespace pcclab
