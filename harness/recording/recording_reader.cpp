// Parses the text of a recording.
#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <charconv>
#include <map>

#include "document/section.hpp"
#include "formats/text/line_reader.hpp"
#include "recording/recording.hpp"
#include "scenario/keys.hpp"

namespace pcclab {
namespace {

using cores::EventType;
using Words = std::vector<std::string_view>;

/// Reads the words of one line.
struct LineParser {
    [[noreturn]] void fail(std::string_view problem, std::string_view cure) const {
        throw InputError(origin, problem, cure);
    }

    void expect(std::size_t least, std::size_t most, std::string_view layout) const {
        if (words.size() < least || words.size() > most)
            fail("this line has " + counted(words.size(), "word"), fmt::format("write `{}`", layout));
    }

    template <class T = std::uint32_t>
    T number(std::string_view text, std::string_view what,
             std::type_identity_t<T> most = std::numeric_limits<T>::max()) const {
        const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
        const char* end = text.data() + text.size();
        std::uint64_t value = 0;
        const auto [stop, error] =
            std::from_chars(text.data() + (is_hex ? 2 : 0), end, value, is_hex ? 16 : 10);
        if (error != std::errc{} || stop != end || value > static_cast<std::uint64_t>(most)) {
            fail(fmt::format("{} is {}", what, in_quotes(text)),
                 fmt::format("write a whole number from 0 to {}", most));
        }
        return static_cast<T>(value);
    }

    template <class Quantity>
    Quantity quantity(std::string_view text, const std::string& what, Range<Quantity> range) const {
        return Section::read<Quantity>(Value{std::string{text}, origin}, what, range);
    }

    cores::ByteString bytes(std::string_view text, std::size_t least, std::size_t most) const {
        const auto bytes = cores::from_hex(text);
        if (!bytes || bytes->size() < least || bytes->size() > most) {
            fail(in_quotes(text) + " are not the bytes that belong here",
                 fmt::format("write {} {} bytes, each as two hexadecimal digits",
                             least == most ? "exactly" : "up to", most));
        }
        return *bytes;
    }

    const Words& words;
    const Origin& origin;
};

/// An event's KEY=VALUE words.
class EventKeys {
public:
    explicit EventKeys(const LineParser& line) : line_(line) {
        for (const std::string_view word : std::span{line.words}.subspan(1)) {
            const std::size_t equals = word.find('=');
            if (word == "->") continue;
            if (equals == std::string_view::npos ||
                !given_.emplace(word.substr(0, equals), word.substr(equals + 1)).second) {
                line.fail(in_quotes(word) + " is not KEY=VALUE, or its key comes twice",
                          "write, for example, `CNP at=10us flow=1 count=2`");
            }
        }
    }

    std::optional<std::string_view> take(const std::string& key) {
        known_.push_back(key);
        const auto entry = given_.extract(key);
        return entry.empty() ? std::nullopt : std::optional{entry.mapped()};
    }

    template <class T = std::uint32_t>
    T get(const std::string& key, std::type_identity_t<T> usual = 0,
          std::type_identity_t<T> most = std::numeric_limits<T>::max()) {
        const auto text = take(key);
        return text ? line_.number<T>(*text, key, most) : usual;
    }

    void finish() const {
        if (given_.empty()) return;
        const std::string_view key = given_.begin()->first;
        line_.fail(fmt::format("{} events have no {}", line_.words[0], in_quotes(key)), suggest(key, known_));
    }

private:
    const LineParser& line_;
    std::map<std::string_view, std::string_view> given_;
    std::vector<std::string> known_;
};

void read_reply(const LineParser& line, EventKeys& keys, cores::Event& event) {
    if (const auto data = keys.take("data")) {
        cores::ProbeAnswer answer;
        std::memcpy(answer.data(), line.bytes(*data, sizeof answer, sizeof answer).data(), sizeof answer);
        const cores::Event reply = cores::event_of(answer);
        event.first_timestamp = reply.first_timestamp;
        event.responder_timestamp = reply.responder_timestamp;
        event.reply_timestamp = reply.reply_timestamp;
        return;
    }
    const auto rtt = keys.take("rtt");
    if (!rtt) line.fail("this RTT event has no round trip", "add rtt=5us, or data= and the reply's 12 bytes");
    event.first_timestamp =
        event.timestamp - static_cast<cores::Timestamp>(
                              to_nanoseconds(line.quantity<Time>(*rtt, "rtt", {Time{}, 1ns * UINT32_MAX})));
    event.responder_timestamp = keys.get("arrived");
    event.reply_timestamp = keys.get("replied", event.responder_timestamp);
}

/// `rtt=` is a short way to write when the packet left, and that the event says so.
void read_uet_details(const LineParser& line, EventKeys& keys, cores::Event& event) {
    if (const auto rtt = keys.take("rtt")) {
        event.first_timestamp =
            event.timestamp - static_cast<cores::Timestamp>(to_nanoseconds(
                                  line.quantity<Time>(*rtt, "rtt", {Time{}, cores::longest_timed_trip})));
        event.flags |= cores::feedback_flag::timed;
    }
    cores::UetDetails& uet = event.uet;
    uet.in_flight = keys.get("in_flight");
    uet.packet_bytes = keys.get<std::uint16_t>("packet", usual_uet_packet);
    uet.out_of_order = keys.get<std::uint16_t>("out_of_order");
    uet.entropy = keys.get<std::uint8_t>("entropy");
    uet.entropy_bits = keys.get<std::uint8_t>("entropy_bits", usual_entropy_bits, 8);
    uet.paths_wanted = keys.get<std::uint8_t>("paths_wanted", 0, cores::most_paths);
    uet.arrived = keys.get<std::uint16_t>("arrived");
    uet.marked = keys.get<std::uint16_t>("marked");
    uet.trimmed = keys.get<std::uint16_t>("trimmed");
    if (uet.packet_bytes == 0) line.fail("packet is 0", "write the size of a full packet, with its header");
}

cores::CcResult read_result(const LineParser& line, EventKeys& keys, std::string_view rate) {
    cores::CcResult result{line.number(rate, "rate", cores::line_rate_units), keys.get("probe", 0, 1) == 1};
    if (const auto window = keys.take("window")) {
        result.has_window = true;
        result.window = line.number(*window, "window");
    }
    if (const auto text = keys.take("paths")) {
        const cores::ByteString paths = line.bytes(*text, 0, cores::most_paths);
        std::ranges::copy(paths, result.paths.begin());
        result.path_count = static_cast<std::uint8_t>(paths.size());
    }
    return result;
}

step::HandleEvent read_event(const LineParser& line, EventType type, const NicSetup& setup, Time now) {
    constexpr std::uint32_t most_merged = 1U << 30;
    EventKeys keys{line};
    const auto at = keys.take("at");
    step::HandleEvent handle{at ? line.quantity(*at, "at", any_time) : now, {.type = type}};
    cores::Event& event = handle.event;
    event.flow_tag = keys.get("flow", 1);
    event.timestamp = keys.get("ts", setup.timestamp_at(handle.at));
    if (type == EventType::rtt) {
        read_reply(line, keys, event);
    } else {
        event.first_timestamp = keys.get("first", event.timestamp);
    }
    event.count = keys.get("count", 1, most_merged);
    event.bytes =
        keys.get("bytes", 0, type == EventType::rtt || type == EventType::sack ? UINT32_MAX : most_merged);
    event.flags = keys.get<std::uint8_t>("flags");
    event.subtype = keys.get<std::uint8_t>("subtype");
    event.psn = keys.get("psn");
    event.first_psn = keys.get("first_psn", event.psn);
    event.qp_number = keys.get("qp", 0, 0xffffff);
    event.port = keys.get<std::uint8_t>("port", 0, static_cast<std::uint8_t>(setup.ports.size() - 1));
    if (is_of_uet(type)) read_uet_details(line, keys, event);
    handle.core = keys.get("core", 0, 255);
    handle.flow_sent = keys.get("flow_sent");
    for (std::size_t port = 0; port < setup.ports.size(); ++port) {
        const cores::PortTraffic traffic{Bytes{keys.get<std::int64_t>(fmt::format("sent{}", port))},
                                         Bytes{keys.get<std::int64_t>(fmt::format("received{}", port))}};
        if (traffic.sent == Bytes{} && traffic.received == Bytes{}) continue;
        handle.traffic.resize(port);
        handle.traffic.push_back(traffic);
    }
    if (const auto rate = keys.take("rate")) handle.result = read_result(line, keys, *rate);
    keys.finish();
    return handle;
}

std::string joined(std::span<const std::string_view> words) {
    return join({words.begin(), words.end()}, " ");
}

ReplayStep read_other(const LineParser& line, const NicSetup& setup) {
    const Words& words = line.words;
    if (words[0] == "param") {
        line.expect(3, SIZE_MAX, "param NAME VALUE");
        return {step::WriteParameter{joined(std::span{words}.subspan(1, words.size() - 2)),
                                     std::string{words.back()}}};
    }
    if (words[0] == "mailbox") {
        return {cores::MailboxCall{
            line.bytes(joined(std::span{words}.subspan(1)), 0, cores::largest_mailbox_message)}};
    }
    if (words[0] == "service") {
        line.expect(3, 3, "service THREAD TIME");
        return {cores::ServiceCall{line.number(words[1], "the thread"),
                                   line.quantity(words[2], "the time", any_time)}};
    }
    if (words[0] == "context") {
        const std::size_t bytes = setup.context_overrun == cores::ContextOverrun::warn
                                      ? cores::overrun_context_bytes
                                      : setup.context_bytes;
        const std::size_t most = bytes / sizeof(std::uint32_t);
        line.expect(2, 2 + most, fmt::format("context FLOW WORD..., with up to {} words", most));
        step::SetContext set{line.number(words[1], "the flow")};
        for (std::size_t i = 2; i < words.size(); ++i) set.words.push_back(line.number(words[i], "a word"));
        return {set};
    }
    if (words[0] == "global") {
        line.expect(4, 4, "global NAME OFFSET BYTES");
        return {step::SetGlobal{std::string{words[1]}, line.number(words[2], "the offset"),
                                line.bytes(words[3], 0, PCCLAB_RAM_LIMIT)}};
    }
    if (words[0] == "calm") {
        line.expect(2, 2, "calm FLOW");
        return {step::RunAlone{line.number(words[1], "the flow")}};
    }
    if (words[0] != "restart") {
        line.fail("no line of a recording starts with " + in_quotes(words[0]),
                  suggest(words[0], {"TX", "CNP", "RTT", "ACK", "NACK", "SACK", "TRIM", "PULL", "param",
                                     "mailbox", "service", "context", "global", "calm", "restart", "end"}));
    }
    line.expect(1, 1, "restart");
    return {step::Restart{}};
}

}  // namespace

bool RecordingReader::take_setup(const Words& words, const Origin& origin) {
    const LineParser line{words, origin};
    NicSetup& setup = recording.setup;
    const auto is = [&](std::string_view word, std::size_t most, std::string_view layout) {
        if (words[0] != word) return false;
        if (has_steps_)
            line.fail(in_quotes(word) + " describes the NIC, and comes too late",
                      "move it above the events and parameters");
        line.expect(2, most, layout);
        return true;
    };
    if (is("firmware", SIZE_MAX, "firmware FILE")) {
        recording.firmware = joined(std::span{words}.subspan(1));
    } else if (is("ports", 1 + PCCLAB_PORTS, "ports 400Gbps, with up to four rates")) {
        setup.ports.clear();
        for (const std::string_view rate : std::span{words}.subspan(1)) {
            setup.ports.push_back(
                line.quantity<Rate>(rate, "a port's rate", {fabric::slowest_link, fabric::fastest_link}));
        }
    } else if (is("slot", 2, "slot 0")) {
        setup.slot = line.number(words[1], "the slot", PCCLAB_INTERNAL_SLOT);
    } else if (is("budget", 2, "budget 100000")) {
        setup.budget = line.number(words[1], "the budget", 50'000'000);
    } else if (is("clock", 2, "clock 4.29s")) {
        setup.clock = line.quantity(words[1], "the clock", any_time);
    } else if (is("probe", 2, "probe telemetry")) {
        if (words[1] != "telemetry" && words[1] != "rtt")
            line.fail("the probe is " + in_quotes(words[1]), "write rtt or telemetry");
        setup.probe = words[1] == "rtt" ? fabric::ProbeKind::rtt : fabric::ProbeKind::telemetry;
    } else if (is("cores", 2, "cores 4")) {
        setup.threads = line.number(words[1], "the number of cores", 256);
        if (setup.threads == 0) line.fail("there are no cores", "write a whole number from 1 to 256");
    } else if (is("context_bytes", 2, "context_bytes 256")) {
        setup.context_bytes = std::max<std::uint32_t>(
            line.number(words[1], "the context's size", PCCLAB_MAX_CONTEXT_BYTES), sizeof(cores::Context));
    } else if (is("context_overrun", 2, "context_overrun warn")) {
        if (words[1] != "fault" && words[1] != "warn")
            line.fail("context_overrun is " + in_quotes(words[1]), "write fault or warn");
        setup.context_overrun =
            words[1] == "warn" ? cores::ContextOverrun::warn : cores::ContextOverrun::fault;
    } else {
        return false;
    }
    return true;
}

std::optional<ReplayStep> RecordingReader::take(const Words& words, const Origin& origin) {
    assert(!words.empty() && "blank lines are skipped by the caller");
    if (take_setup(words, origin)) return std::nullopt;
    has_steps_ = true;
    for (const EventType type : cores::event_types) {
        if (!equal_ignoring_case(words[0], name_of(type))) continue;
        step::HandleEvent handle = read_event({words, origin}, type, recording.setup, now_);
        now_ = handle.at;
        return ReplayStep{std::move(handle), origin.line};
    }
    return ReplayStep{read_other({words, origin}, recording.setup).action, origin.line};
}

Recording Recording::read(const fs::path& path) {
    LineReader lines{path};
    if (!lines.next() || lines.fields()[0] != recording_magic) {
        lines.fail("this is not a recording",
                   fmt::format("make one with `pcclab run --record`, or start the file with `{} {}`",
                               recording_magic, recording_format));
    }
    lines.expect_fields(2, 2, fmt::format("{} {}", recording_magic, recording_format));
    if (const std::int64_t format = lines.integer(1, "the format", 1, INT32_MAX); format > recording_format) {
        lines.fail(fmt::format("its format is {}, and this pcclab reads up to {}", format, recording_format),
                   "use a newer pcclab");
    }
    RecordingReader reader;
    while (lines.next()) {
        if (lines.fields()[0] == "end") {
            if (lines.next()) lines.fail("this line comes after `end`", "move `end` to the last line");
            return std::move(reader.recording);
        }
        if (auto step = reader.take(lines.fields(), lines.origin()))
            reader.recording.steps.push_back(std::move(*step));
    }
    lines.fail("the recording is cut short", "record it again, or if it is whole add a last line `end`");
}

}  // namespace pcclab
