#include "devtools/field_watcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "formats/text/csv.hpp"
#include "support/text.hpp"

namespace pcclab {

std::vector<cores::Field> find_fields(const std::shared_ptr<const cores::Image>& image, std::uint32_t slot,
                                      const std::vector<std::string>& paths) {
    std::vector<cores::Field> fields;
    if (paths.empty()) return fields;
    const cores::Variables variables{image, slot};
    for (const std::string& path : paths) std::ranges::copy(variables.find(path), std::back_inserter(fields));
    return fields;
}

FieldWatcher::FieldWatcher(std::shared_ptr<const cores::Image> image, const std::vector<cores::Field>& fields,
                           const HandlerFilter& filter)
    : image_(std::move(image)), filter_(filter) {
    for (const cores::Field& field : fields) watched_.push_back({field});
}

void FieldWatcher::FieldHistory::add(Time now, std::int64_t value) {
    constexpr std::size_t most_changes = 8192;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    const auto append = [&](std::vector<std::pair<Time, std::int64_t>>& to,
                            std::pair<Time, std::int64_t> change) {
        if (!to.empty() && to.back().first / grain == change.first / grain) to.pop_back();
        to.push_back(change);
    };
    append(changes, {now, value});
    while (changes.size() == most_changes) {
        grain *= 2;
        for (const auto& change : std::exchange(changes, {})) append(changes, change);
    }
}

void FieldWatcher::after(cores::Instance& nic, const cores::FinishedHandler& handler) {
    constexpr std::size_t most_histories = 8;
    constexpr std::size_t longest_csv = 32 << 20;
    if (nic.firmware().shared_image() != image_ || !filter_.matches(nic, handler.event)) return;
    const cores::NicState& at = nic.nic_state();
    const std::uint32_t tag = handler.event.flow_tag;
    for (auto& [field, index, histories] : watched_) {
        const std::pair owner{&nic, field.in_context ? tag : 0};
        if (!index.contains(owner)) {
            if (histories.size() == most_histories) continue;
            index[owner] = histories.size();
            histories.push_back({fmt::format("host {}", at.host) +
                                 (field.in_context ? fmt::format(" flow {:#010x}", tag) : "")});
        }
        FieldHistory& history = histories[index[owner]];
        const std::int64_t value = field.read(nic.memory());
        if (!history.changes.empty() && history.changes.back().second == value) continue;
        history.add(at.now, value);
        if (csv_.size() >= longest_csv) {
            ++rows_cut_;
            continue;
        }
        csv_ += fmt::format("{:.3f},{},{:#010x},{},{},{}\n", to_microseconds(at.now), at.host, tag,
                            name_of(handler.event.type), csv_text(field.name), value);
    }
}

void FieldWatcher::add_to(RunRecord& record) const {
    record.files["watch.csv"] = csv_;
    for (const Watched& watched : watched_) {
        Panel& panel = record.series.panels.emplace_back(
            Panel{"watch:" + watched.field.name, watched.field.name,
                  watched.field.in_context ? "in the context" : "a global"});
        for (const FieldHistory& history : watched.histories) {
            std::vector<float>& values = panel.lines.emplace_back(Panel::Line{history.name}).values;
            for (const Time time : record.series.times) {
                const auto next = std::ranges::upper_bound(history.changes, time, {},
                                                           [](const auto& change) { return change.first; });
                values.push_back(next == history.changes.begin() ? NAN
                                                                 : static_cast<float>((next - 1)->second));
            }
        }
    }
}

Table FieldWatcher::table() const {
    Table table{{{"field", "of", "least", "greatest", "last"}}};
    for (const Watched& watched : watched_) {
        for (const FieldHistory& history : watched.histories) {
            table.rows.push_back({watched.field.name, history.name, std::to_string(history.least),
                                  std::to_string(history.greatest),
                                  std::to_string(history.changes.back().second)});
        }
    }
    if (rows_cut_ != 0)
        table.rows.push_back(
            {"", fmt::format("watch.csv is full, and lacks the last {}", counted(rows_cut_, "change"))});
    return table;
}

}  // namespace pcclab
