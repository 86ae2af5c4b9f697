// The fixture of tests that read pcclab's pages in Chromium, at a laptop's size.
#pragma once

#include "support/browser.hpp"
#include "support/program_fixture.hpp"

namespace pcclab::test {

class InABrowser : public WithIncast {
protected:
    InABrowser() { browser.resize(1280, 800); }
    void TearDown() override { EXPECT_EQ(browser.console(), ""); }

    void open_report(const std::string& folder) const {
        browser.open("file://" + here.path(folder + "/report.html").string());
    }

    /// Returns the texts of the elements, a line for each, with plain spaces.
    std::string text_of(const std::string& selector) const {
        return browser.evaluate("texts(" + Json(selector).dump() + R"().join('\n').replace(/\u00a0/g, ' '))");
    }

    /// Returns whether there are such elements, and all are within the window before any scrolling.
    bool is_on_first_screen(const std::string& selector) const {
        return browser.evaluate(
            "((all) => all.length > 0 && all.map((one) => one.getBoundingClientRect())"
            ".every((box) => box.bottom + scrollY <= innerHeight && box.right <= innerWidth))($(" +
            Json(selector).dump() + "))");
    }

    /// Returns the words that a shell gives to pcclab for a command that the page shows.
    std::string words_of(const std::string& selector) const {
        return here.shell(R"(pcclab() { printf '[%s]' "$@"; }; eval "$1")", {text_of(selector)}).out;
    }

    const Browser browser{here};
};

/// Returns a JavaScript expression for the seconds in a text such as "1.5 ms".
inline std::string seconds_in(const std::string& expression) {
    return "((text) => parseFloat(text) * (text.endsWith('µs') ? 1e-6 : text.endsWith('ms') ? 1e-3 : 1))(" +
           expression + ")";
}

/// The text of a scenario with a pipeline of three stages, whose `chunks` draws a warning.
inline std::string pipeline_scenario() {
    return star(3,
                "name = 'stages'\nkind = 'training'\npp = 3\nmicrobatches = 4\nforward = '100us'\n"
                "activation = '1MB'\nschedule = '1f1b'\nchunks = 2");
}

}  // namespace pcclab::test
