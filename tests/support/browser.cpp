#include "support/browser.hpp"

#include <unistd.h>

namespace pcclab::test {
namespace {

const Json mouse_down{{"type", "pointerDown"}, {"button", 0}};
const Json mouse_up{{"type", "pointerUp"}, {"button", 0}};

}  // namespace

Browser::Browser(const Workspace& here)
    : driver_(here, "chromedriver --port=0"),
      session_("http://127.0.0.1:" + driver_.await(R"(successfully on port (\d+)\.)") + "/session") {
    // With a pipe in place of a port, the browser ends with its driver.
    Json arguments{"--headless",
                   "--disable-gpu",
                   "--disable-component-update",
                   "--disable-dev-shm-usage",
                   "--remote-debugging-pipe",
                   "--window-size=1400,1000",
                   "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                   "--user-data-dir=" + here.path("profile").string()};
    if (geteuid() == 0) arguments.push_back("--no-sandbox");
    Json wanted;
    wanted["capabilities"]["alwaysMatch"] = {{"goog:chromeOptions", {{"args", arguments}}},
                                             {"goog:loggingPrefs", {{"browser", "WARNING"}}}};
    session_ += '/' + command("", wanted).at("sessionId").get<std::string>();
}

Browser::~Browser() {
    http("DELETE", session_);
}

Json Browser::command(const std::string& path, const Json& body) const {
    const Reply reply = http("POST", session_ + path, body.dump());
    if (reply.status != 200)
        throw std::runtime_error(path + ' ' + body.dump() + ": " + reply.body.substr(0, 500));
    return Json::parse(reply.body).at("value");
}

std::string Browser::element(const std::string& strategy, const std::string& selector) const {
    return "/element/" +
           command("/element", {{"using", strategy}, {"value", selector}}).front().get<std::string>();
}

void Browser::open(const std::string& url) const {
    command("/url", {{"url", url}});
}

void Browser::back() const {
    command("/back", Json::object());
}

void Browser::reload() const {
    command("/refresh", Json::object());
}

void Browser::resize(int width, int height) const {
    const Json size{{"width", width}, {"height", height}, {"deviceScaleFactor", 1}, {"mobile", false}};
    command("/goog/cdp/execute", {{"cmd", "Emulation.setDeviceMetricsOverride"}, {"params", size}});
}

Json Browser::evaluate(const std::string& expression) const {
    const std::string helpers =
        "const $ = (s) => [...document.querySelectorAll(s)], texts = (s) => $(s).map((e) => e.textContent);";
    return command("/execute/sync", {{"script", helpers + "return " + expression}, {"args", Json::array()}});
}

void Browser::await(const std::string& expression) const {
    wait_until([&] { return evaluate("Boolean(" + expression + ")") == true; }, expression);
}

void Browser::click(const std::string& selector) const {
    command(element("css selector", selector) + "/click", Json::object());
}

Json Browser::move_to(const std::string& selector, double x, double y) const {
    const std::string script = R"(
        const [selector, x, y] = arguments, target = document.querySelector(selector);
        target.scrollIntoView({block: "center"});
        const {left, top, width, height} = target.getBoundingClientRect();
        return {type: "pointerMove", duration: 0, x: Math.round(left + x * width), y: Math.round(top + y * height)};)";
    return command("/execute/sync", {{"script", script}, {"args", {selector, x, y}}});
}

void Browser::use_mouse(const Json::array_t& actions) const {
    const Json mouse{{"type", "pointer"}, {"id", "mouse"}, {"actions", actions}};
    command("/actions", {{"actions", Json::array({mouse})}});
}

void Browser::double_click(const std::string& selector) const {
    use_mouse({move_to(selector, 0.5, 0.5), mouse_down, mouse_up, mouse_down, mouse_up});
}

void Browser::point_at(const std::string& selector, double x, double y) const {
    use_mouse(Json::array_t(1, move_to(selector, x, y)));
}

void Browser::click_at(const std::string& selector, double x, double y) const {
    use_mouse({move_to(selector, x, y), mouse_down, mouse_up});
}

void Browser::drag(const std::string& selector, double from_x, double to_x) const {
    use_mouse({move_to(selector, from_x, 0.5), mouse_down, move_to(selector, to_x, 0.5), mouse_up});
}

void Browser::type(const std::string& selector, const std::string& keys) const {
    const std::string target = element("css selector", selector);
    if (evaluate("$(`" + selector + "`)[0].type") == "text") command(target + "/clear", Json::object());
    command(target + "/value", {{"text", keys}});
}

void Browser::choose(const std::string& option) const {
    command(element("xpath", "//option[.='" + option + "']") + "/click", Json::object());
}

std::string Browser::console() const {
    std::string text;
    for (const Json& entry : command("/se/log", {{"type", "browser"}}))
        text += entry.value("message", "") + '\n';
    return text;
}

}  // namespace pcclab::test
