#include "devtools/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "devtools/player.hpp"
#include "elf/variables.hpp"
#include "runtime/fault.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

class Session {
public:
    explicit Session(std::shared_ptr<const cores::Image> image) : image_(std::move(image)) {}

    /// What follows "ok".
    std::string answer(const std::vector<std::string>& words, const Origin& origin) {
        if (words[0] == "get" && words.size() == 3) return field(words[1], words[2], origin);
        if (words[0] == "counter" && words.size() == 2) return counter(words[1], origin);
        if (words[0] == "warnings") {
            const std::vector<cores::FirmwareWarning> raised_warnings = player().raised_warnings();
            std::string text;
            for (const cores::ExplainedWarning& warning : cores::explain(raised_warnings))
                text += warning.text + '\n';
            return text;
        }
        const std::optional<ReplayStep> step = reader_.take({words.begin(), words.end()}, origin);
        if (!step) return "";
        const Player::Played played = player().play(*step);
        if (played.refused) return "refused";
        if (!played.verdict) return cores::to_hex(played.response);
        return fmt::format("{} {:d} {} {:d}", played.verdict->rate, played.verdict->wants_probe,
                           played.work.cycles, played.starved);
    }

private:
    /// It starts when the NIC has been described.
    Player& player() {
        return player_ ? *player_ : player_.emplace(image_, reader_.recording.setup, "the session");
    }

    std::string field(const std::string& name, const std::string& flow, const Origin& origin) {
        if (!variables_) variables_.emplace(image_, reader_.recording.setup.slot);
        const std::vector<cores::Field> fields = variables_->find(name);
        const std::optional<double> tag = parse_number(flow);
        if (fields.size() != 1 || !(tag >= 0 && tag <= UINT32_MAX)) {
            throw InputError(origin, "this does not name one number of one flow",
                             "write, for one, `get " + fields[0].name + " 1`");
        }
        return std::to_string(fields[0].read(player().memory_of(static_cast<std::uint32_t>(*tag))));
    }

    std::string counter(const std::string& name, const Origin& origin) {
        std::vector<std::string> names;
        for (const cores::Description& known : player().algorithm().counters) names.push_back(known.name);
        const auto id = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
        if (id == names.size())
            throw InputError(origin, "there is no counter " + in_quotes(name), suggest(name, names));
        std::uint64_t total = 0;
        player().nic().visit_counters([&](const cores::Algorithm& /*algorithm*/,
                                          std::span<const std::uint32_t> values) { total += values[id]; });
        return std::to_string(total);
    }

    std::shared_ptr<const cores::Image> image_;
    RecordingReader reader_;
    std::optional<Player> player_;
    std::optional<cores::Variables> variables_;
};

}  // namespace

void serve_replay(const FirmwareFile& file, std::istream& in, std::ostream& out) {
    Session session{file.image};
    Origin origin{"the session"};
    for (std::string line; std::getline(in, line);) {
        ++origin.line;
        std::istringstream stream{line.substr(0, line.find('#'))};
        const std::vector<std::string> words{std::istream_iterator<std::string>{stream}, {}};
        std::string answer = "ok ";
        try {
            if (!words.empty() && words[0] != recording_magic && words[0] != "end")
                answer += session.answer(words, origin);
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
