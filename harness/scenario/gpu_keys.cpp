#include "scenario/gpu_keys.hpp"

#include <fmt/core.h>

#include "document/toml_text.hpp"
#include "support/text.hpp"
#include "topology/topology.hpp"

namespace pcclab {
namespace {

const Gpu* find_named(Section& keys, std::string_view key, std::span<const Gpu> table) {
    const std::optional<std::string> name = keys.find<std::string>(key);
    const Gpu* gpu = name ? find_gpu(*name, table) : nullptr;
    if (name && gpu == nullptr) {
        keys.fail(key, fmt::format("is {}, which is no known GPU", in_quotes(*name)),
                  suggest(*name, names_in(table)) + "; a table [gpus.NAME] adds one");
    }
    return gpu;
}

Gpu read_model(Section keys, const std::string& name, std::span<const Gpu> earlier) {
    // A table with the name of a known model changes that model.
    const Gpu* same = find_gpu(name, earlier);
    const Gpu* like = find_named(keys, "like", earlier);
    if (like == nullptr && same == nullptr)
        keys.fail_missing("like", R"(the nearest known model, as in like = "h100")");
    Gpu gpu = like != nullptr ? *like : *same;
    gpu.name = same != nullptr ? same->name : printable(name);
    gpu.products = same != nullptr ? same->products : std::vector<std::string>{};
    if (const Value* given = keys.take("products")) {
        gpu.products = keys.texts("products");
        keys.resolved().put("products", *given);
    }
    constexpr Range<Rate> rates{1_Gbps, 1'000'000_Gbps};
    keys.choice("generation", gpu.generation, gpu_generation_names);
    keys.choice("link", gpu.link, gpu_link_names);
    keys.update("nvlink_rate", gpu.nvlink, rates);
    keys.update("nvlink_domain", gpu.nvlink_domain, {0, fabric::max_gpus_per_server});
    keys.update("nic_rate", gpu.nic, {fabric::slowest_link, fabric::fastest_link});
    gpu.flops = 1e12 * keys.get("tflops", gpu.flops / 1e12, {1, 1e6});
    keys.update("memory_rate", gpu.memory, rates);
    keys.update("memory", gpu.capacity, {1_MiB, 1'000'000_GB});
    keys.update("channel_rate", gpu.channel_rate, rates);
    keys.update("bus_wait", gpu.bus_wait, {Time{}, 1ms});
    keys.finish();
    return gpu;
}

}  // namespace

std::vector<Gpu> read_gpus(Section& top) {
    std::vector<Gpu> table{known_gpus().begin(), known_gpus().end()};
    if (top.take("gpus") == nullptr) return table;
    Section models = top.table("gpus");
    constexpr std::size_t most_models = 1000;
    if (models.members().size() > most_models)
        top.fail("gpus", "has too many models", fmt::format("keep to {}", most_models));
    for (const Value& model : models.members())
        table.push_back(read_model(models.table(model.key), model.key, table));
    return table;
}

std::vector<Gpu> gpus_of(const Value& document) {
    Value unused;
    Section top{&document, unused, "", {}};
    return read_gpus(top);
}

const Gpu* read_gpu(Section& keys, std::span<const Gpu> table, const Gpu* fallback) {
    const Gpu* named = find_named(keys, "gpu", table);
    const Gpu* gpu = named != nullptr ? named : fallback;
    if (gpu != nullptr) keys.record("gpu", gpu->name).is_default = gpu == fallback;
    return gpu;
}

std::string how_to_add_gpu(std::string_view product) {
    return fmt::format(
        R"(set topology.gpu to the nearest known model, or add a table [gpus.NAME] with like = "h100" or the like, and products = [{}])",
        printable(to_inline_toml(Value{std::string{product}})));
}

}  // namespace pcclab
