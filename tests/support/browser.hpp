#pragma once

#include <nlohmann/json.hpp>

#include "results/json.hpp"
#include "support/background.hpp"

namespace pcclab::test {

/// Headless Chromium, through WebDriver. Elements are named by CSS selectors.
class Browser {
public:
    explicit Browser(const Workspace& here);
    Browser(Browser&&) = delete;
    ~Browser();

    void open(const std::string& url) const;
    void back() const;
    void reload() const;
    /// Sets the size of the page, in CSS pixels.
    void resize(int width, int height) const;
    /// The value of a JavaScript expression, in which $(selector) is an array of elements and texts(selector)
    /// their texts.
    Json evaluate(const std::string& expression) const;
    void await(const std::string& expression) const;
    void click(const std::string& selector) const;
    void double_click(const std::string& selector) const;
    /// These use the mouse at shares of an element's width and height.
    void point_at(const std::string& selector, double x, double y) const;
    void click_at(const std::string& selector, double x, double y) const;
    void drag(const std::string& selector, double from_x, double to_x) const;
    void type(const std::string& selector, const std::string& keys) const;
    /// Picks the option with this text, in whichever list has it first.
    void choose(const std::string& option) const;
    /// The warnings and errors since the last call.
    std::string console() const;

private:
    Json command(const std::string& path, const Json& body) const;
    /// Scrolls to the element, and returns the action that moves the mouse there.
    Json move_to(const std::string& selector, double x, double y) const;
    void use_mouse(const Json::array_t& actions) const;
    std::string element(const std::string& strategy, const std::string& selector) const;

    Background driver_;
    std::string session_;
};

}  // namespace pcclab::test
