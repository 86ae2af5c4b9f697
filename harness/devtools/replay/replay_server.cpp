#include "devtools/replay/replay_server.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "devtools/replay/replay_nic.hpp"
#include "elf/variables.hpp"
#include "runtime/fault.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

class ReplayServer {
public:
    explicit ReplayServer(std::shared_ptr<const cores::Image> image) : image_(std::move(image)) {}

    /// Returns the text that follows "ok" in the answer.
    std::string answer(const std::vector<std::string>& words, const Origin& origin) {
        if (words[0] == "get" && words.size() == 3) return field(words[1], words[2], origin);
        if (words[0] == "counter" && words.size() == 2) return counter(words[1], origin);
        if (words[0] == "warnings") {
            std::string text;
            for (const std::string& warning : cores::warning_texts(replay_nic().warnings()))
                text += warning + '\n';
            return text;
        }
        const std::optional<ReplayStep> step = reader_.take({words.begin(), words.end()}, origin);
        if (!step) return "";
        const ReplayNic::StepResult step_result = replay_nic().play(*step);
        if (step_result.refused) return "refused";
        if (!step_result.result) return cores::to_hex(step_result.response);
        const cores::CcResult& result = *step_result.result;
        std::string text = fmt::format("{} {:d} {} {:d}", result.rate, result.wants_probe,
                                       step_result.work.cycles, step_result.starved);
        if (result.has_window || result.path_count != 0)
            text += fmt::format(" {}", result.has_window ? std::int64_t{result.window} : -1);
        for (const std::uint8_t path : result.chosen_paths()) text += fmt::format(" {}", path);
        return text;
    }

private:
    /// The NIC is made at its first use, when the lines that describe it have been read.
    ReplayNic& replay_nic() {
        return replay_nic_ ? *replay_nic_
                           : replay_nic_.emplace(image_, reader_.recording.setup, "the session");
    }

    std::string field(const std::string& name, const std::string& flow, const Origin& origin) {
        if (!variables_) variables_.emplace(image_, reader_.recording.setup.slot);
        const std::vector<cores::Field> fields = variables_->find(name);
        const std::optional<double> tag = parse_number(flow);
        if (fields.size() != 1 || !(tag >= 0 && tag <= UINT32_MAX)) {
            throw InputError(origin, "this does not name one number of one flow",
                             "write, for example, `get " + fields[0].name + " 1`");
        }
        return std::to_string(fields[0].read(replay_nic().memory_of(static_cast<std::uint32_t>(*tag))));
    }

    std::string counter(const std::string& name, const Origin& origin) {
        std::vector<std::string> names;
        for (const cores::Description& known : replay_nic().algorithm().counters) names.push_back(known.name);
        const auto id = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
        if (id == names.size())
            throw InputError(origin, "there is no counter " + in_quotes(name), suggest(name, names));
        std::uint64_t total = 0;
        replay_nic().nic().visit_counters(
            [&](const cores::Algorithm& /*algorithm*/, std::span<const std::uint32_t> values) {
                total += values[id];
            });
        return std::to_string(total);
    }

    std::shared_ptr<const cores::Image> image_;
    RecordingReader reader_;
    std::optional<ReplayNic> replay_nic_;
    std::optional<cores::Variables> variables_;
};

}  // namespace

void serve_replay(const FirmwareFile& file, std::istream& in, std::ostream& out) {
    ReplayServer server{file.image};
    Origin origin{"the session"};
    for (std::string line; std::getline(in, line);) {
        ++origin.line;
        std::istringstream stream{line.substr(0, line.find('#'))};
        const std::vector<std::string> words{std::istream_iterator<std::string>{stream}, {}};
        std::string answer = "ok ";
        try {
            if (!words.empty() && words[0] != recording_magic && words[0] != "end")
                answer += server.answer(words, origin);
        } catch (const InputError& error) {
            answer = std::string{"error "} + error.what();
        } catch (const cores::FirmwareFault& fault) {
            answer = std::string{"fault "} + fault.what();
        }
        std::ranges::replace(answer, '\n', '\t');
        out << printable(answer) << std::endl;
    }
}

}  // namespace pcclab
