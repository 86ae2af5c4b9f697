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
    /// The value of a JavaScript expression, in which $(selector) is an array of elements and texts(selector)
    /// their texts.
    Json evaluate(const std::string& expression) const;
    void await(const std::string& expression) const;
    void click(const std::string& selector) const;
    void type(const std::string& selector, const std::string& keys) const;
    /// Picks the option with this text, in whichever list has it first.
    void choose(const std::string& option) const;
    /// The warnings and errors since the last call.
    std::string console() const;

private:
    Json command(const std::string& path, const Json& body) const;
    std::string element(const std::string& strategy, const std::string& selector) const;

    Background driver_;
    std::string session_;
};

}  // namespace pcclab::test
