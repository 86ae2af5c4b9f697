#include "workload/training/layer_kinds.hpp"

#include <algorithm>
#include <charconv>

#include "support/text.hpp"

namespace pcclab {

GpuParameters LayerKinds::parameters_of(const Layers& layers) const {
    GpuParameters total;
    for (const std::uint32_t kind : layers) total += kinds[kind].parameters;
    return total;
}

GpuParameters LayerKinds::block_parameters() const {
    GpuParameters total = parameters_of(block);
    total += embedding;
    return total += head;
}

std::vector<LayerKinds::Layers> LayerKinds::deal(std::span<const std::uint32_t> stage_layers,
                                                 std::uint32_t chunks, std::uint32_t most) const {
    std::vector<Layers> stages(stage_layers.size());
    std::uint64_t next = 0;
    for (std::uint64_t chunk = 0; chunk < chunks; ++chunk) {
        for (std::size_t stage = 0; stage < stages.size(); ++stage) {
            const std::uint64_t held = stage_layers[stage];
            const std::uint64_t count = held * (chunk + 1) / chunks - held * chunk / chunks;
            for (std::uint64_t i = 0; i < count && stages[stage].size() < most; ++i)
                stages[stage].push_back(model[(next + i) % model.size()]);
            next += count;
        }
    }
    return stages;
}

const LayerKinds::Layers& LayerKinds::largest(const std::vector<Layers>& stages) const {
    std::vector<double> sizes;
    for (const Layers& layers : stages) sizes.push_back(parameters_of(layers).total());
    return stages[static_cast<std::size_t>(std::ranges::max_element(sizes) - sizes.begin())];
}

std::string runs_text(std::span<const std::string> names) {
    std::vector<std::string> runs;
    for (auto first = names.begin(); first != names.end();) {
        const auto end =
            std::find_if(first, names.end(), [&](const std::string& name) { return name != *first; });
        runs.push_back((end - first == 1 ? "" : std::to_string(end - first) + "x") + *first);
        first = end;
    }
    return join(runs, ",");
}

std::optional<std::vector<std::string>> parse_runs(std::string_view text) {
    std::string list{text};
    std::ranges::replace(list, ' ', ',');
    std::vector<std::string> names;
    for (std::string run : split(list, ',')) {
        if (run.empty()) continue;
        std::uint32_t count = 1;
        const auto [end, error] = std::from_chars(run.data(), run.data() + run.size(), count);
        if (error == std::errc{}) {
            if (*end != 'x' && *end != 'X') return std::nullopt;
            run.erase(0, static_cast<std::size_t>(end - run.data()) + 1);
        }
        constexpr std::size_t longest_name = 64;
        if (count == 0 || count > most_model_layers - names.size() || run.size() > longest_name)
            return std::nullopt;
        names.insert(names.end(), count, run);
    }
    return names.empty() ? std::nullopt : std::optional{std::move(names)};
}

}  // namespace pcclab
