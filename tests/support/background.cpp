#include "support/background.hpp"

#include <httplib.h>

#include "support/text.hpp"
#include "system/shell.hpp"

namespace pcclab::test {

void wait_until(const std::function<bool()>& condition, const std::string& what) {
    const auto deadline = std::chrono::steady_clock::now() + 2min;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline)
            throw std::runtime_error("waited in vain for " + what);
        std::this_thread::sleep_for(30ms);
    }
}

Background::Background(const Workspace& here, const std::string& command)
    : child_({"bash", "-c", R"(cd "$0"; PCCLAB=$1; exec >&2 )" + command, here.path(), PCCLAB_PROGRAM},
             ChildProcessOptions::logged_to(folder_.path() / "log")) {}

std::string Background::output() const {
    return fs::exists(folder_.path() / "log") ? read_file(folder_.path() / "log") : "";
}

std::string Background::await(const std::string& pattern) {
    std::string text;
    std::smatch match;
    wait_until(
        [&] {
            const bool has_ended = child_.status().has_value();
            text = output();
            if (std::regex_search(text, match, std::regex{pattern})) return true;
            if (has_ended) throw std::runtime_error("it ended without printing " + pattern + ":\n" + text);
            return false;
        },
        pattern);
    return match[1];
}

int Background::stop() {
    child_.interrupt();
    wait_until([&] { return child_.status().has_value(); }, "a program to end");
    return *child_.status();
}

Reply http(const std::string& method, const std::string& url, const std::string& body,
           const std::map<std::string, std::string>& headers) {
    const std::size_t path = url.find('/', std::string_view{"http://"}.size());
    httplib::Client client{url.substr(0, path)};
    client.set_read_timeout(120);
    httplib::Request request;
    request.method = method;
    request.path = url.substr(path);
    request.headers = {headers.begin(), headers.end()};
    request.body = body;
    if (!body.empty()) request.set_header("Content-Type", "application/json");
    const httplib::Result result = client.send(request);
    return result ? Reply{result->status, result->body} : Reply{0};
}

std::string prometheus_program(const std::string& name) {
    const ProgramOutput found = run_program({source_path("tools/servers")}, ".");
    if (found.status != 0) throw std::runtime_error(found.output);
    return shell_word(std::string{trim(found.output)} + "/usr/bin/" + name);
}

}  // namespace pcclab::test
