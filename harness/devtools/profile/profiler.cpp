#include "devtools/profile/profiler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "elf/source_map.hpp"

namespace pcclab {
namespace {

/// Lists the entries from the most cycles to the fewest.
template <class Key, class Describe>
Json ranked(const std::map<Key, std::uint64_t>& cycles, std::uint64_t total, Describe describe) {
    std::vector<std::pair<Key, std::uint64_t>> entries{cycles.begin(), cycles.end()};
    std::ranges::stable_sort(entries, std::greater{}, [](const auto& entry) { return entry.second; });
    Json list = Json::array();
    for (const auto& [key, own] : entries) {
        Json entry = describe(key);
        entry["cycles"] = own;
        entry["share"] = static_cast<double>(own) / static_cast<double>(total);
        list.push_back(std::move(entry));
    }
    return list;
}

}  // namespace

Profiler::Profiler(const cores::Firmware& firmware, std::uint32_t slot, const HandlerFilter& filter)
    : image_(firmware.shared_image()), slot_(slot), filter_(filter), by_pc_(image_->code_size / 2 + 1) {
    cores::Firmware again{image_, firmware.port_rates(), firmware.threads(), this};
    for (const cores::HostCall& call : firmware.calls()) std::ignore = again.take(call);
    for (Cost& cost : by_pc_) cost.cycles = 0;
}

cores::Tracer* Profiler::before(cores::Instance& nic, const cores::Event& event) {
    last_ = nullptr;
    charged_ = 0;
    return nic.firmware().shared_image() == image_ && filter_.matches(nic, event) ? this : nullptr;
}

void Profiler::before(cores::Address pc, std::span<std::uint64_t, 32> /*registers*/, cores::Memory /*memory*/,
                      cores::CallCost so_far) {
    charge(so_far.cycles);
    last_ = &by_pc_[(pc - image_->code_base) / 2];
    ++last_->count;
}

void Profiler::charge(std::uint32_t cycles) {
    if (last_ != nullptr) last_->cycles += cycles - std::exchange(charged_, cycles);
}

void Profiler::after(cores::Instance& nic, const cores::FinishedHandler& handler) {
    if (last_ == nullptr) return;
    const cores::CallCost work = handler.outcome.work;
    charge(work.cycles);
    Cost& cost = by_event_[index_of(handler.event.type)];
    ++cost.count;
    cost.cycles += work.cycles;
    cost.instructions += work.instructions;
    cost.most_cycles = std::max(cost.most_cycles, work.cycles);
    if (work.cycles <= worst_work_.cycles) return;
    worst_work_ = work;
    worst_ = nic.snapshot(handler);
}

std::map<std::string, std::map<int, std::uint64_t>> Profiler::line_counts() const {
    std::map<std::string, std::map<int, std::uint64_t>> files;
    for (const auto& [pc, place] : cores::SourceMap{image_->file}.statements()) {
        if (place.is_runtime() || pc - image_->code_base >= image_->code_size) continue;
        std::uint64_t& count = files[place.file][place.line];
        count = std::max(count, by_pc_[(pc - image_->code_base) / 2].count);
    }
    // A user's files have absolute paths, and pcclab's own relative ones. Every firmware has DCQCN in
    // slot 15.
    const bool is_built_in =
        std::ranges::none_of(files, [](const auto& file) { return file.first.starts_with('/'); });
    const bool runs_dcqcn = slot_ == PCCLAB_INTERNAL_SLOT || files.contains("firmware/dcqcn/main.c");
    std::erase_if(files, [&](const auto& file) {
        const bool is_internal =
            file.first.starts_with("firmware/dcqcn/") || file.first.starts_with("firmware/internal/");
        return is_built_in ? is_internal && !runs_dcqcn : !file.first.starts_with('/');
    });
    return files;
}

std::string Profiler::coverage() const {
    std::string text;
    for (const auto& [file, lines] : line_counts()) {
        text += fmt::format("TN:\nSF:{}\n", file);
        for (const auto& [line, count] : lines) text += fmt::format("DA:{},{}\n", line, count);
        text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", lines.size(),
                            std::ranges::count_if(lines, [](const auto& line) { return line.second != 0; }));
    }
    return text;
}

Json Profiler::json() const {
    Cost all;
    Json by_event = Json::object();
    for (const cores::EventType type : cores::event_types) {
        const Cost& cost = by_event_[index_of(type)];
        all.count += cost.count;
        all.cycles += cost.cycles;
        if (cost.count == 0) continue;
        const auto each = [&](std::uint64_t total) {
            return static_cast<double>(total) / static_cast<double>(cost.count);
        };
        by_event[std::string{name_of(type)}] = {{"events", cost.count},
                                                {"cycles", cost.cycles},
                                                {"mean_cycles", each(cost.cycles)},
                                                {"max_cycles", cost.most_cycles},
                                                {"mean_instructions", each(cost.instructions)}};
    }

    const cores::SourceMap map{image_->file};
    std::map<std::string, std::uint64_t> functions;
    std::map<std::pair<std::string, int>, std::uint64_t> lines;
    for (std::size_t half = 0; half < by_pc_.size(); ++half) {
        if (by_pc_[half].cycles == 0) continue;
        const cores::Address pc = image_->code_base + 2 * half;
        // A getter's cycles go to the line that uses it.
        std::vector<cores::SourcePlace> places = map.locate(pc);
        if (const cores::Symbol* symbol = image_->symbol_at(pc); places.empty())
            places.push_back({symbol != nullptr ? symbol->name : "?", "?"});
        const auto own =
            std::find_if_not(places.begin(), places.end() - 1, std::mem_fn(&cores::SourcePlace::is_runtime));
        functions[own->function] += by_pc_[half].cycles;
        lines[{own->file, own->line}] += by_pc_[half].cycles;
    }

    std::size_t known = 0;
    std::vector<std::string> missed;
    for (const auto& [file, counts] : line_counts()) {
        known += counts.size();
        for (const auto& [line, count] : counts) {
            if (count == 0) missed.push_back(fmt::format("{}:{}", file, line));
        }
    }
    Json worst = nullptr;
    if (worst_) {
        worst = {{"cycles", worst_work_.cycles},
                 {"instructions", worst_work_.instructions},
                 {"event", name_of(worst_->event.type)},
                 {"host", worst_->nic_state.host},
                 {"flow", fmt::format("{:#010x}", worst_->event.flow_tag)},
                 {"time_s", to_seconds(worst_->nic_state.now)}};
    }
    return {{"events", all.count},
            {"cycles", all.cycles},
            {"by_event", by_event},
            {"by_function", ranked(functions, all.cycles,
                                   [](const std::string& name) {
                                       return Json{{"function", name}};
                                   })},
            {"by_line", ranked(lines, all.cycles,
                               [](const auto& place) {
                                   return Json{{"file", place.first}, {"line", place.second}};
                               })},
            {"worst", worst},
            {"coverage", {{"lines", known}, {"covered", known - missed.size()}, {"missed", missed}}}};
}

}  // namespace pcclab
