#include "scenario/branch.hpp"

#include <fmt/core.h>

#include <charconv>

#include "document/key_paths.hpp"
#include "document/toml_text.hpp"
#include "scenario/keys.hpp"
#include "scenario/upper_layers.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

/// A branch may add entries to these lists.
constexpr std::array<std::string_view, 3> timed_lists{"fault", "firmware.write", "firmware.mailbox"};

class BranchEditor {
public:
    BranchEditor(const ScenarioRequest& request, const Scenario& original, Time time, Value& document)
        : request_(request),
          original_(original),
          time_(time),
          document_(document),
          stored_(values_by_key(document)) {
        for (const std::string_view list : timed_lists) stored_entries_[list] = entries_of(list).size();
    }

    /// Returns what the user should know.
    std::vector<std::string> edit() {
        for (const auto& [option, key, value] : {std::tuple{"--topology", "topology", &request_.topology},
                                                 {"--workload", "job", &request_.workload},
                                                 {"--format", "job", &request_.format},
                                                 {"--gpus", "job.0.gpus", &request_.gpus},
                                                 {"--config", "switch or nic", &request_.config}}) {
            if (!value->empty()) refuse({option}, key);
        }
        const UpperLayers layers{request_};
        for (const Value& fragment : layers.fragments()) take_members("", fragment);
        for (const Change& change : layers.settings()) take(change);
        for (const std::string& folder : request_.includes) compiler_option("include", fs::absolute(folder));
        for (const std::string& define : request_.defines) compiler_option("define", define);
        std::vector<std::string> notes = add_firmware_change();
        for (const std::string_view list : timed_lists) time_new_entries(list);
        for (const auto* remarks : {&layers.notes, &layers.warnings})
            notes.insert(notes.end(), remarks->begin(), remarks->end());
        return notes;
    }

private:
    [[noreturn]] static void refuse(const Origin& origin, std::string_view key) {
        throw InputError(origin, fmt::format("a branch cannot change {}", printable(key)),
                         "it can change the firmware and its parameters, and add faults. For any other "
                         "change, run the result again without --resume");
    }

    std::vector<Value*> entries_of(std::string_view list) {
        std::vector<Value*> entries;
        visit_keys(document_, [&](const std::string& key, Value& value) {
            if (key == list)
                std::ranges::transform(value.children, std::back_inserter(entries),
                                       [](Value& one) { return &one; });
            return key_matches(list, key);
        });
        return entries;
    }

    void append(std::string_view list, const Value& entry) {
        document_.set_path(fmt::format("{}.{}", list, entries_of(list).size()), entry);
    }

    void compiler_option(std::string_view key, const std::string& text) {
        firmware_.ensure(key, Value::Array{}).append(Value{text, {"--firmware"}});
    }

    // NOLINTNEXTLINE(misc-no-recursion): as deep as the tables are
    void take_members(const std::string& prefix, const Value& table) {
        for (const Value& member : table.children) take({prefix + member.key, member});
    }

    // NOLINTNEXTLINE(misc-no-recursion): as deep as the tables are
    void take(const Change& change) {
        const auto& [key, value] = change;
        const auto is_under = [&](std::string_view pattern) { return key_matches(change.key, pattern); };
        if (const auto list = std::ranges::find_if(timed_lists, is_under); list != timed_lists.end())
            return take_entry(*list, change);
        if (key == "name" || is_under("expect")) return change.apply(document_);
        if (value.as<Value::Table>() != nullptr) return take_members(key + '.', value);
        if (std::ranges::any_of(
                std::array{"firmware.params.*", "firmware.source", "firmware.include", "firmware.define"},
                is_under))
            return firmware_.set_path(key.substr(key.find('.') + 1), value);
        const auto stored = stored_.find(key);
        if (stored == stored_.end() ||
            (stored->second != to_inline_toml(value) && stored->second != with_no_quotes(value)))
            refuse(value.origin, key);
    }

    /// A whole entry is added. A key with no index is of the first new entry.
    void take_entry(std::string_view list, const Change& change) {
        const auto& [key, value] = change;
        if (key == list) {
            if (value.as<Value::Array>() == nullptr) return append(list, value);
            for (const Value& entry : value.children) append(list, entry);
            return;
        }
        const std::string_view rest = std::string_view{key}.substr(list.size() + 1);
        const std::size_t first_new = stored_entries_[list];
        std::size_t index = 0;
        if (std::from_chars(rest.begin(), rest.end(), index).ec != std::errc{})
            return document_.set_path(fmt::format("{}.{}.{}", list, first_new, rest), value);
        if (index < first_new) {
            throw InputError(value.origin,
                             fmt::format("a branch cannot change {}, which the result has", printable(key)),
                             fmt::format("a new one is {}.{}", list, first_new));
        }
        document_.set_path(key, value);
    }

    std::vector<std::string> add_firmware_change() {
        if (firmware_.children.empty()) return {};
        firmware_.origin = firmware_.children.front().origin;
        if (firmware_.find("source") != nullptr) {
            Value named;
            named.put("firmware", firmware_);
            std::vector<std::string> notes;
            for (const HiddenValue& hidden :
                 hidden_values(without_parameters(preset_for(named)), document_)) {
                notes.push_back(fmt::format("{} stays as it is in a branch, although {}'s preset has {}",
                                            hidden.key, source_in(named),
                                            printable(to_inline_toml(hidden.value))));
            }
            firmware_.put("kind", Value{std::string{"firmware-restart"}, firmware_.origin});
            append("fault", firmware_);
            return notes;
        }
        if (firmware_.find("include") != nullptr || firmware_.find("define") != nullptr)
            throw InputError(firmware_.origin, "a result's firmware is stored compiled",
                             "give --firmware too");
        const auto has_replaced = [&](const FirmwareUpgrade& upgrade) {
            return upgrade.at <= time_ &&
                   original_.firmware[upgrade.firmware]->file().image != original_.firmware[0]->file().image;
        };
        if (std::ranges::any_of(original_.upgrades, has_replaced)) {
            throw InputError(firmware_.origin,
                             "a restart has loaded other firmware by then, which a write does not reach",
                             "give --firmware too, to restart it with these parameters");
        }
        append("firmware.write", firmware_);
        return {};
    }

    void time_new_entries(std::string_view list) {
        const std::vector<Value*> entries = entries_of(list);
        std::size_t index = stored_entries_[list];
        for (Value* entry : std::span{entries}.subspan(index)) {
            const std::string key = fmt::format("{}.{}.at", list, index++);
            if (entry->as<Value::Table>() == nullptr) continue;
            if (entry->find("at") == nullptr) entry->put("at", Value{exact_text(time_), entry->origin});
            const Value& at = *entry->find("at");
            if (Section::read<Time>(at, key, any_time) >= time_) continue;
            throw InputError(at.origin,
                             fmt::format("{} is before the branch, which is at {}", key, exact_text(time_)),
                             "make it later, or branch sooner with --at");
        }
    }

    const ScenarioRequest& request_;
    const Scenario& original_;
    Time time_;
    Value& document_;
    std::map<std::string, std::string> stored_;
    std::map<std::string_view, std::size_t> stored_entries_;
    /// This gathers the changes to the firmware, which become one entry.
    Value firmware_;
};

}  // namespace

Scenario load_branch(const ScenarioRequest& request, const Scenario& original, Time time) {
    std::vector<std::string> notes;
    const ScenarioRequest stored{
        .file = request.file, .threads = request.threads, .is_shared = request.is_shared};
    Scenario branch = load_edited(stored, [&](Value& document) {
        notes = BranchEditor{request, original, time, document}.edit();
    });
    branch.notes.insert(branch.notes.end(), notes.begin(), notes.end());
    return branch;
}

}  // namespace pcclab
