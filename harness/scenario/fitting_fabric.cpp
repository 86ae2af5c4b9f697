#include "scenario/fitting_fabric.hpp"

#include <fmt/core.h>

#include "formats/nccl_tests.hpp"
#include "formats/simai_workload.hpp"
#include "scenario/jobs/model_keys.hpp"
#include "support/text.hpp"

namespace pcclab {

FittingFabric::FittingFabric(const Value& job, const fs::path& file, Format format) {
    Value unused;
    Section keys{&job, unused, "job.0", {}};
    std::uint32_t gpus = keys.get("gpus", 0U, {1, fabric::max_hosts});
    std::uint32_t per_server = 0;
    const Gpu* gpu = nullptr;
    if (format == Format::simai_workload) {
        const ParallelPlan plan = read_simai_workload(file).plan;
        if (plan.gpus != 0 || gpus != 0 || keys.has("dp")) gpus = read_plan(keys, plan, 0, {file, 1}).gpus;
    } else if (format == Format::nccl_tests) {
        const NcclTestsOutput output = read_nccl_tests(file);
        gpus = gpus != 0 ? gpus : output.ranks;
        per_server = output.gpus_per_server;
        gpu = find_gpu(output.gpu);
    } else {
        capture = read_capture(file, {gpus, keys.get("ep", 0U, {0, fabric::max_hosts})});
        if (capture->refusal) throw InputError{*capture->refusal};
        gpus = capture->world;
        per_server = capture->trace.gpus_per_server;
    }
    if (gpus == 0)
        throw InputError({file, 1}, "this file does not say how many GPUs there are", "give --gpus N");

    per_server = std::min(per_server == 0 ? 8 : per_server, fabric::max_gpus_per_server);
    const auto set = [&](std::string_view key, Value::Content content) {
        topology.put(key, Value{std::move(content), {"--workload"}});
    };
    topology.origin = {"--workload"};
    set("kind", "leaf-spine");
    set("hosts", std::int64_t{gpus});
    set("gpus_per_server", std::int64_t{per_server});
    if (gpu != nullptr) set("gpu", std::string{gpu->name});
    note = fmt::format(
        "with no --topology, the fabric is a non-blocking leaf-spine of {} at 400 Gb/s, {} to a server",
        counted(gpus, gpu != nullptr ? upper_case(gpu->name) + " GPU" : "GPU"), per_server);
}

}  // namespace pcclab
