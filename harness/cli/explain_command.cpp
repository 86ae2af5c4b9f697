#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "observe/explain/explain.hpp"
#include "system/process.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

struct ExplainOptions {
    bool json = false;
    ExplainRequest request;
};

Explanation explain_under_bar(const ExplainRequest& request) {
    ProgressBar bar;
    return explain_result(request, [&](Time now, double done) {
        if (bar.is_due()) bar.draw(done, rounded_text(now) + " repeated");
        return !interrupted();
    });
}

int explain_command(const ExplainOptions& options) {
    catch_interrupts();
    const auto [document, notes] = explain_under_bar(options.request);
    if (document.is_null()) {
        say("interrupted", "the result's own report has the causes from fewer samples");
        if (options.json) fmt::print("{}", to_text({{"interrupted", true}}));
        return exit_status::interrupted;
    }
    for (const std::string& note : notes) say("note", note);
    fmt::print("{}", options.json ? to_text(document) : explanation_text(document));
    return exit_status::done;
}

}  // namespace

void add_explain_command(const Command& program) {
    program.add("explain", "Say why a run took as long as it did", explain_command,
                [](const Command& command, ExplainOptions& options) {
                    ExplainRequest& request = options.request;
                    command.option("RESULT", request.result, "", "The folder of a run").required();
                    command.option("--job", request.job, "NAME", "Explain only this job");
                    command.option(
                        "--flow", request.flow, "SRC:DST",
                        "Show one flow's path, marks, CNPs and changes of rate. tag=TAG names one too");
                    command.option("--at", request.at, "TIME",
                                   "Show the pauses, and that flow, at this time of the run");
                    command.option("--threads", request.threads, "N", "Repeat the run on this many threads")
                        .within(1, 1024);
                });
}

}  // namespace pcclab
