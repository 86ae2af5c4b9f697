#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "workbench/web_server.hpp"

namespace pcclab {
namespace {

struct ServeOptions {
    bool json = false;
    std::string folder = ".";
    std::string results;
    ListenAddress address;
    bool no_browser = false;
};

/// The browser is given a private file that redirects, since the address holds the token and anyone on the
/// machine can read a command line.
void open_in_browser(const std::string& url, const fs::path& private_folder) {
    if (isatty(STDOUT_FILENO) == 0 ||
        (std::getenv("DISPLAY") == nullptr && std::getenv("WAYLAND_DISPLAY") == nullptr))
        return;
    write_file(private_folder / "open.html",
               fmt::format(R"(<meta http-equiv="refresh" content="0; url={}">)", url));
    run_program({"sh", "-c", R"(setsid xdg-open "$0" >/dev/null 2>&1 &)", private_folder / "open.html"}, ".");
}

int serve_command(const ServeOptions& options) {
    Workbench workbench{{options.folder, options.results.empty() ? fs::path{options.folder} / "results"
                                                                 : fs::path{options.results}}};
    const TemporaryFolder scratch;
    serve_workbench(workbench, options.address, [&](const std::string& url) {
        fmt::print("{}", options.json
                             ? to_text({{"url", url}})
                             : "The workbench is at " + url +
                                   "\nWhoever has this address can start runs as you. Ctrl-C ends it.\n");
        std::fflush(stdout);
        if (!options.no_browser) open_in_browser(url, scratch.path());
    });
    return exit_status::done;
}

}  // namespace

void add_serve_command(const Command& program) {
    program.add("serve", "Open the workbench: move a firmware's parameters, run, and compare, in a browser",
                serve_command, [](const Command& command, ServeOptions& options) {
                    command.option("DIR", options.folder, "",
                                   "Where to look for scenarios and firmware; by default here");
                    command.option("--results", options.results, "DIR",
                                   "Where results are listed and written; by default results/ there");
                    command.option("--port", options.address.port, "PORT", "By default any that is free")
                        .within(0, 65'535);
                    command.option("--listen", options.address.host, "ADDRESS", "The address to listen at")
                        .show_default();
                    command.flag("--no-browser", options.no_browser, "Only print the address");
                });
}

}  // namespace pcclab
