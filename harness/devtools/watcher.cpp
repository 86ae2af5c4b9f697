#include "devtools/watcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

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

Watcher::Watcher(std::shared_ptr<const cores::Image> image, const std::vector<cores::Field>& fields,
                 const Focus& focus)
    : image_(std::move(image)), focus_(focus) {
    for (const cores::Field& field : fields) watched_.push_back({field});
}

void Watcher::Line::add(Time now, std::int64_t value) {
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

void Watcher::after(cores::Instance& nic, const cores::Handling& handling) {
    constexpr std::size_t most_lines = 8;
    constexpr std::size_t longest_csv = 32 << 20;
    if (nic.firmware().shared_image() != image_ || !focus_.has(nic, handling.event)) return;
    const cores::NicState& at = nic.nic_state();
    const std::uint32_t tag = handling.event.flow_tag;
    for (auto& [field, index, lines] : watched_) {
        const std::pair owner{&nic, field.in_context ? tag : 0};
        if (!index.contains(owner)) {
            if (lines.size() == most_lines) continue;
            index[owner] = lines.size();
            lines.push_back({fmt::format("host {}", at.host) +
                             (field.in_context ? fmt::format(" flow {:#010x}", tag) : "")});
        }
        Line& line = lines[index[owner]];
        const std::int64_t value = field.read(nic.memory());
        if (!line.changes.empty() && line.changes.back().second == value) continue;
        line.add(at.now, value);
        if (csv_.size() >= longest_csv) {
            ++rows_cut_;
            continue;
        }
        csv_ += fmt::format("{:.3f},{},{:#010x},{},{},{}\n", to_microseconds(at.now), at.host, tag,
                            name_of(handling.event.type), field.name, value);
    }
}

void Watcher::add_to(RunRecord& record) const {
    record.files["watch.csv"] = csv_;
    for (const Watched& watched : watched_) {
        Panel& panel = record.series.panels.emplace_back(
            Panel{"watch:" + watched.field.name, watched.field.name,
                  watched.field.in_context ? "in the context" : "a global"});
        for (const Line& line : watched.lines) {
            std::vector<float>& values = panel.lines.emplace_back(Panel::Line{line.name}).values;
            for (const Time time : record.series.times) {
                const auto next = std::ranges::upper_bound(line.changes, time, {},
                                                           [](const auto& change) { return change.first; });
                values.push_back(next == line.changes.begin() ? NAN : static_cast<float>((next - 1)->second));
            }
        }
    }
}

Table Watcher::table() const {
    Table table{{{"field", "of", "least", "greatest", "last"}}};
    for (const Watched& watched : watched_) {
        for (const Line& line : watched.lines) {
            table.rows.push_back({watched.field.name, line.name, std::to_string(line.least),
                                  std::to_string(line.greatest), std::to_string(line.changes.back().second)});
        }
    }
    if (rows_cut_ != 0)
        table.rows.push_back(
            {"", fmt::format("watch.csv is full, and lacks the last {}", counted(rows_cut_, "change"))});
    return table;
}

}  // namespace pcclab
