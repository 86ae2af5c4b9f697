#include <fmt/core.h>

#include "formats/traces/readers.hpp"
#include "scenario/jobs/program_keys.hpp"
#include "support/text.hpp"
#include "workload/trace/trace_program.hpp"

namespace pcclab {

std::unique_ptr<Job> read_trace(JobKeys& job) {
    Section& keys = job.keys;
    if (!keys.has("file")) keys.fail_missing("file", R"(file = "a file, a folder or a pattern")");
    const fs::path name = path_named(keys, "file");
    if (fs::is_regular_file(name) && !job.capture) {
        const Format format = detect_format(name);
        if (format == Format::nccl_tests) return read_measured_collective(job);
        if (format == Format::simai_workload)
            keys.fail("file", "is a SimAI workload", R"(write kind = "training", and name it as workload)");
    }
    TraceHints hints{keys.get("gpus", 0U, {0, fabric::max_hosts}),
                     keys.get("ep", 0U, {0, fabric::max_hosts})};
    TraceInput capture = job.capture ? std::move(*job.capture) : read_capture(name, hints);
    if (capture.needs_gpus) {
        hints.gpus = static_cast<std::uint32_t>(job.hosts.size());
        capture = read_capture(name, hints);
    }
    if (capture.refusal) throw InputError{*capture.refusal};
    const Trace& trace = capture.trace;
    if (hints.gpus != 0 && hints.gpus != capture.world) {
        keys.fail("gpus",
                  fmt::format("is {}, and the trace has {}", hints.gpus, counted(capture.world, "rank")),
                  "leave it out");
    }
    take_hosts(job, capture.world, {name});
    add_warnings(job, name, trace.remarks);
    const std::uint32_t per_server = std::min(capture.world, job.scenario.topology().gpus_per_server);
    if (trace.gpus_per_server != 0 && trace.gpus_per_server != per_server) {
        job.scenario.notes.push_back(fmt::format("{} was taken with {} to a server, and runs here with {}",
                                                 name.string(), counted(trace.gpus_per_server, "GPU"),
                                                 per_server));
    }

    // The result keeps what was understood, which is far smaller than what was read.
    const std::string copy = fmt::format("inputs/job{}.trace", job.header.index);
    job.scenario.files[copy] = pcclab_trace_text(trace);
    keys.record("file", copy);
    const std::uint32_t iterations = keys.get("iterations", 1U, iteration_counts);
    auto made = std::make_unique<ProgramJob>(job.header,
                                             program_of(trace, begin_program(job, iterations), job.hosts));
    check_program(job, made->program());
    return made;
}

}  // namespace pcclab
