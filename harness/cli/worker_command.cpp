#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "experiment/runner/worker.hpp"
#include "results/staged_folder.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

struct WorkerOptions {
    bool json = false;
    std::string file;
    std::string out;
    std::string keep = "whole";
    int threads = 0;
};

int worker_command(const WorkerOptions& options) {
    const ResultFiles result{fs::absolute(options.out), value_in(result_details, options.keep).value()};
    StagedFolder::check(result.place);
    catch_interrupts();
    work_on({options.file, result, options.threads});
    if (options.json) fmt::print("{}", to_text({{"summary", result.summary().string()}}));
    return interrupted() ? exit_status::interrupted : exit_status::done;
}

}  // namespace

void add_worker_command(const Command& program) {
    program.add("worker", "For Slurm's tasks: make one run of a comparison, a sweep or another experiment",
                worker_command, [](const Command& command, WorkerOptions& options) {
                    command.option("FILE", options.file, "", "The run's scenario").required();
                    command.option("--out", options.out, "DIR", "Where the result goes").required();
                    command.option("--keep", options.keep, "PART", "How much of the result to keep")
                        .one_of(names_in(result_details))
                        .show_default();
                    command
                        .option("--threads", options.threads, "N", "Threads for a packet run; by default one")
                        .within(1, 1024);
                });
}

}  // namespace pcclab
