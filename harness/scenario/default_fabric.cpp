#include "scenario/default_fabric.hpp"

#include <fmt/core.h>

#include "scenario/jobs/model_keys.hpp"
#include "support/text.hpp"

namespace pcclab {

DefaultFabric default_fabric_for(const Value& job, const fs::path& file, const FileFormat& format) {
    Value unused;
    Section keys{&job, unused, "job.0", {}};
    std::uint32_t gpus = keys.get("gpus", 0U, {1, fabric::max_hosts});
    DefaultFabric made;
    WorkloadSize size;
    if (format.read_size != nullptr) {
        size = format.read_size(file);
        if (size.plan && (size.plan->gpus != 0 || gpus != 0 || keys.has("dp")))
            gpus = read_plan(keys, *size.plan, 0, {file, 1}).gpus;
        if (gpus == 0) gpus = size.gpus;
    } else {
        made.trace = read_trace_files(file, {gpus, keys.get("ep", 0U, {0, fabric::max_hosts})},
                                      keys.has("format") && format.read_trace != nullptr ? &format : nullptr);
        if (made.trace->refusal) throw InputError{*made.trace->refusal};
        gpus = made.trace->world_size;
        size.gpus_per_server = made.trace->trace.gpus_per_server;
    }
    if (gpus == 0)
        throw InputError({file, 1}, "this file does not say how many GPUs there are", "give --gpus N");

    const std::uint32_t per_server =
        std::min(size.gpus_per_server == 0 ? 8 : size.gpus_per_server, fabric::max_gpus_per_server);
    const Gpu* gpu = find_gpu(size.gpu_name);
    const auto set = [&](std::string_view key, Value::Content content) {
        made.topology.put(key, Value{std::move(content), {"--workload"}});
    };
    made.topology.origin = {"--workload"};
    set("kind", "leaf-spine");
    set("hosts", std::int64_t{gpus});
    set("gpus_per_server", std::int64_t{per_server});
    if (gpu != nullptr) set("gpu", std::string{gpu->name});
    made.note = fmt::format(
        "with no --topology, the fabric is a non-blocking leaf-spine of {} at 400 Gb/s, {} to a server",
        counted(gpus, gpu != nullptr ? upper_case(gpu->name) + " GPU" : "GPU"), per_server);
    return made;
}

}  // namespace pcclab
