#include <fmt/core.h>

#include "formats/format_table.hpp"
#include "formats/nccl-tests/nccl_tests.hpp"
#include "formats/traces/pcclab_trace.hpp"
#include "formats/traces/trace_input.hpp"
#include "scenario/jobs/program_keys.hpp"
#include "support/text.hpp"
#include "system/input_file.hpp"
#include "workload/trace/roofline.hpp"
#include "workload/trace/trace_program.hpp"

namespace pcclab {
namespace {

const FileFormat* given_format(Section& keys) {
    const std::optional<std::string> name = keys.find<std::string>("format");
    return name ? &format_named(*name, keys.take("format")->origin, &FileFormat::is_workload) : nullptr;
}

}  // namespace

std::unique_ptr<Job> read_trace(JobKeys& job) {
    Section& keys = job.keys;
    if (!keys.has("file")) keys.fail_missing("file", R"(file = "a file, a folder or a pattern")");
    const fs::path name = path_named(keys, "file");
    const FileFormat* given = given_format(keys);
    if (is_input_file(name) && !job.capture) {
        const FileFormat& format = given != nullptr ? *given : detect_format(name);
        if (format == nccl_tests_format) return read_measured_collective(job);
        if (format.job_kind != "trace") {
            keys.fail(
                "file", fmt::format("is {}", format.title),
                fmt::format(R"(write kind = "{}", and name it as {})", format.job_kind, format.job_key));
        }
    }
    TraceHints hints{keys.get("gpus", 0U, {0, fabric::max_hosts}),
                     keys.get("ep", 0U, {0, fabric::max_hosts})};
    TraceInput input = job.capture ? std::move(*job.capture) : read_trace_files(name, hints, given);
    if (input.needs_gpus) {
        hints.gpus = static_cast<std::uint32_t>(job.hosts.size());
        input = read_trace_files(name, hints, given);
    }
    if (input.refusal) throw InputError{*input.refusal};
    const Trace& trace = input.trace;
    if (hints.gpus != 0 && hints.gpus != input.world_size) {
        keys.fail("gpus",
                  fmt::format("is {}, and the trace has {}", hints.gpus, counted(input.world_size, "rank")),
                  "leave it out");
    }
    if (hints.ep != 0 && input.format->name != "aicb-csv") {
        keys.fail("ep", "sizes the groups of an AICB file, and this trace names its own",
                  "leave it out, or give it to a run of the AICB file itself");
    }
    // The stored trace has its groups already.
    keys.resolved().erase("ep");
    take_hosts(job, input.world_size, {name});
    add_warnings(job, name, trace.remarks);
    const std::uint32_t per_server = std::min(input.world_size, job.scenario.topology().gpus_per_server);
    if (trace.gpus_per_server != 0 && trace.gpus_per_server != per_server) {
        job.scenario.notes.push_back(fmt::format("{} was taken with {} to a server, and runs here with {}",
                                                 name.string(), counted(trace.gpus_per_server, "GPU"),
                                                 per_server));
    }

    // The result keeps what was understood, which is far smaller than what was read.
    const std::string copy = fmt::format("inputs/job{}.trace", job.header.index);
    job.scenario.files[copy] = pcclab_trace_text(trace);
    keys.record("file", copy);
    if (given != nullptr) keys.record("format", std::string{pcclab_trace_format.name});
    if (needs_roofline(trace)) {
        Roofline roofline;
        roofline.gpu = &read_job_gpu(keys, job.scenario);
        keys.update("efficiency", roofline.efficiency, {0.01, 1});
        roofline.apply(input.trace);
        job.scenario.notes.push_back(
            fmt::format("compute with no duration takes its time from the roofline of the {}",
                        upper_case(roofline.gpu->name)));
    }
    const std::uint32_t iterations = keys.get("iterations", 1U, iteration_counts);
    auto made = std::make_unique<ProgramJob>(job.header,
                                             program_of(trace, begin_program(job, iterations), job.hosts));
    check_program(job, made->program());
    return made;
}

}  // namespace pcclab
