#include "devtools/field_watcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "formats/text/csv.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_watch_lines = 8;
constexpr Bytes longest_watch_file = 100_MB;
constexpr std::string_view results_prefix = "results.";

/// The results lie in the call frame, whose layout needs no debugging information.
std::vector<cores::Field> result_fields(const cores::Image& image, std::string_view path) {
    std::vector<cores::Field> fields;
    cores::Address address = image.frame() + offsetof(pcclab_frame, results);
    for (const char* member : {"rate", "rtt_req"}) {
        const std::string name = std::string{results_prefix} + member;
        if (path == name || path == "results") fields.push_back({name, true, address, 0, 32});
        address += sizeof(std::uint32_t);
    }
    return fields;
}

std::vector<cores::Field> fields_at(const cores::Image& image, const cores::Variables& variables,
                                    const std::string& path) {
    if (std::vector<cores::Field> results = result_fields(image, path); !results.empty()) return results;
    try {
        return variables.find(path);
    } catch (const InputError&) {
        if (path == "rate") return result_fields(image, "results.rate");
        if (image.has_debug_information) throw;
    }
    throw InputError({"--watch"}, in_quotes(path) + " cannot be found in a stripped file",
                     "watch results.rate or results.rtt_req, or use a file with its debugging information");
}

}  // namespace

std::vector<cores::Field> find_fields(const std::shared_ptr<const cores::Image>& image, std::uint32_t slot,
                                      const std::vector<std::string>& paths) {
    std::vector<cores::Field> fields;
    if (paths.empty()) return fields;
    const cores::Variables variables{image, slot};
    for (const std::string& path : paths)
        std::ranges::copy(fields_at(*image, variables, path), std::back_inserter(fields));
    return fields;
}

FieldWatcher::FieldWatcher(std::span<const FirmwareFile* const> firmware, std::uint32_t slot,
                           const std::vector<std::string>& paths, HandlerFilter filter)
    : filter_(std::move(filter)) {
    for (const std::string& path : paths) {
        std::exception_ptr first_error;
        std::set<std::string> lacking;
        bool is_found = false;
        for (const FirmwareFile* file : firmware) {
            try {
                for (const cores::Field& field : find_fields(file->image, slot, {path}))
                    add_field(*file->image, field);
                is_found = true;
            } catch (const InputError&) {
                if (!first_error) first_error = std::current_exception();
                lacking.insert(file->name);
            }
        }
        if (!is_found) std::rethrow_exception(first_error);
        for (const std::string& name : lacking)
            lacking_.push_back(fmt::format("{} has no {}, so its hosts are left out", name, in_quotes(path)));
    }
}

void FieldWatcher::add_field(const cores::Image& image, const cores::Field& field) {
    const auto is_same = [&](const Watched& watched) {
        return watched.name == field.name && watched.is_of_flow == field.in_context;
    };
    const auto index = static_cast<std::size_t>(std::ranges::find_if(watched_, is_same) - watched_.begin());
    if (index == watched_.size()) watched_.push_back({field.name, field.in_context});
    auto& fields = fields_[&image];
    if (std::ranges::none_of(fields, [&](const auto& known) { return known.second == index; }))
        fields.emplace_back(field, index);
}

void FieldWatcher::FieldHistory::add(Time now, std::int64_t value, std::size_t most_changes) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    const auto append = [&](std::vector<std::pair<Time, std::int64_t>>& to,
                            std::pair<Time, std::int64_t> change) {
        if (!to.empty() && to.back().first / grain == change.first / grain) to.pop_back();
        to.push_back(change);
    };
    append(changes, {now, value});
    while (changes.size() >= most_changes) {
        grain *= 2;
        for (const auto& change : std::exchange(changes, {})) append(changes, change);
    }
}

void FieldWatcher::after(cores::Instance& nic, const cores::FinishedHandler& handler) {
    // The histories share this many changes, so that a run with many flows keeps each more coarsely.
    constexpr std::size_t all_changes = 8 << 20;
    const auto fields = fields_.find(&nic.firmware().image());
    if (fields == fields_.end() || !filter_.matches(nic, handler.event)) return;
    const cores::NicState& at = nic.nic_state();
    const std::uint32_t tag = handler.event.flow_tag;
    for (const auto& [field, index] : fields->second) {
        Watched& watched = watched_[index];
        const auto [entry, is_new] =
            watched.index.try_emplace({&nic, field.in_context ? tag : 0}, watched.histories.size());
        if (is_new) {
            ++histories_;
            watched.histories.push_back({fmt::format("host {}", at.host) +
                                         (field.in_context ? fmt::format(" flow {:#010x}", tag) : "")});
        }
        FieldHistory& history = watched.histories[entry->second];
        const std::int64_t value = field.read(nic.memory());
        if (!is_new && history.changes.back().second == value) continue;
        history.add(at.now, value, std::clamp<std::size_t>(all_changes / histories_, 16, 8192));
        if (std::ssize(csv_) >= longest_watch_file.count()) {
            ++rows_cut_;
            first_cut_ = std::min(first_cut_, at.now);
            continue;
        }
        csv_ += fmt::format("{:.3f},{},{:#010x},{},{},{}\n", to_microseconds(at.now), at.host, tag,
                            name_of(handler.event.type), csv_text(field.name), value);
    }
}

std::vector<const FieldWatcher::FieldHistory*> FieldWatcher::Watched::shown() const {
    std::vector<const FieldHistory*> chosen;
    for (const FieldHistory& history : histories) chosen.push_back(&history);
    std::ranges::stable_sort(chosen, std::greater{}, [](const FieldHistory* history) {
        return static_cast<std::uint64_t>(history->greatest) - static_cast<std::uint64_t>(history->least);
    });
    chosen.resize(std::min(chosen.size(), most_watch_lines));
    std::ranges::sort(chosen);
    return chosen;
}

void FieldWatcher::add_to(RunRecord& record) const {
    record.files["watch.csv"] = csv_;
    for (const Watched& watched : watched_) {
        std::string caption = watched.is_of_flow ? "in the context" : "a global";
        if (watched.name.starts_with(results_prefix)) caption = "as returned";
        if (watched.histories.size() > most_watch_lines)
            caption += fmt::format(", {} of {}", most_watch_lines, with_commas(watched.histories.size()));
        Panel& panel =
            record.series.panels.emplace_back(Panel{"watch:" + watched.name, watched.name, caption});
        for (const FieldHistory* history : watched.shown()) {
            std::vector<float>& values = panel.lines.emplace_back(Panel::Line{history->name}).values;
            for (const Time time : record.series.times) {
                const auto next = std::ranges::upper_bound(history->changes, time, {},
                                                           [](const auto& change) { return change.first; });
                values.push_back(next == history->changes.begin() ? NAN
                                                                  : static_cast<float>((next - 1)->second));
            }
        }
    }
}

Table FieldWatcher::table() const {
    Table table{{{"field", "of", "least", "greatest", "last"}}};
    for (const Watched& watched : watched_) {
        for (const FieldHistory* history : watched.shown()) {
            table.rows.push_back({watched.name, history->name, std::to_string(history->least),
                                  std::to_string(history->greatest),
                                  std::to_string(history->changes.back().second)});
        }
    }
    return table;
}

std::vector<std::string> FieldWatcher::omissions() const {
    std::vector<std::string> texts = lacking_;
    std::size_t most = 0;
    for (const Watched& watched : watched_) most = std::max(most, watched.histories.size());
    if (most > most_watch_lines) {
        texts.push_back(
            fmt::format("of {} flows or NICs, the table and the plots have the {} whose values ranged most, "
                        "and watch.csv "
                        "has them all; choose others with --flow or --host",
                        with_commas(most), most_watch_lines));
    }
    if (rows_cut_ != 0) {
        texts.push_back(fmt::format(
            "watch.csv is full at {}, and lacks {} from {} on; narrow it with --flow or --from",
            exact_text(longest_watch_file), counted(rows_cut_, "change"), rounded_text(first_cut_)));
    }
    return texts;
}

}  // namespace pcclab
