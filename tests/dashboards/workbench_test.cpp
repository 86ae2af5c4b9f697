// The workbench as a day's work meets it: files are edited, runs fail, and the page is loaded again.
#include "dashboards/page_fixture.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class WorkbenchPage : public InABrowser {
protected:
    void serve() {
        server.emplace(here, R"(sh -c 'echo $$ > server.pid; exec "$0" serve' "$PCCLAB")");
        browser.open(server->await(R"(is at (\S+)\s)"));
        browser.await("$('.slider').length && $('.runs > *').length");
    }

    /// Returns a JavaScript expression for the row of a result.
    static std::string row_of(const std::string& name) {
        return "$('.runs tr').find((row) => row.cells[0].textContent === ' " + name + "')";
    }

    void await_outcome(const std::string& name, const std::string& outcome) const {
        browser.await(row_of(name) + "?.cells[1].textContent.startsWith('" + outcome + "')");
    }

    void tick(const std::string& name) const {
        browser.evaluate(row_of(name) + ".querySelector('input').click()");
    }

    void choose_and_wait(const std::string& option, const std::string& about) const {
        browser.choose(option);
        browser.await("texts('aside p')[0].includes('" + about + "')");
    }

    Json summary_of(const std::string& name) const {
        return read_json(here.path("results/" + name + "/summary.json"));
    }

    std::string stored_beta(const std::string& name) const {
        return here.shell(R"(sed -n 's/^beta = //p' "results/$1/scenario.toml")", {name}).out;
    }

    std::optional<Background> server;
};

TEST_F(WorkbenchPage, RunsWhatItShowsAndRemembersItOverAReload) {
    const std::string incast = here.read("s.toml");
    here.write("a.toml", pipeline_scenario());
    serve();
    EXPECT_THAT(text_of("aside .notice"), HasSubstr("chunks"));
    browser.double_click(".primary");
    browser.await("$('.stages').length");
    EXPECT_THAT(text_of(".view .notice"), AllOf(HasSubstr("a-barre: Warning"), HasSubstr("chunks")));

    choose_and_wait("s.toml", "incast");
    const std::string beta = "[type=text][aria-label=beta]";
    here.write("s.toml",
               incast + "\n[firmware.params]\nbeta = 0.75\n[expect]\nsim_time_s = { max = 1e-6 }\n");
    browser.click(".primary");
    await_outcome("s-barre", "FAILED");
    EXPECT_EQ(browser.evaluate("$('" + beta + "')[0].value"), "0.75");
    EXPECT_EQ(stored_beta("s-barre"), "0.75\n");
    EXPECT_THAT(text_of("aside .notice"), HasSubstr("beta from 0.99 to 0.75"));
    EXPECT_EQ(here.shell("ls results").out, "a-barre\ns-barre\n");

    // The two runs are of different scenarios, and each job's time is under its own name.
    browser.await("$('.job').length === 2");
    for (const auto& [job, run, column] : {std::tuple{"stages", "a-barre", 1}, {"incast", "s-barre", 2}}) {
        const std::string cells = "$('.fitted tr').find((row) => row.cells[0].textContent.trim() === '" +
                                  std::string{job} + "').cells";
        const double time_s = summary_of(run)["jobs"][0]["time_s"];
        EXPECT_NEAR(browser
                        .evaluate(seconds_in(cells + '[' + std::to_string(column) +
                                             "].textContent.replace('us', 'µs')"))
                        .get<double>(),
                    time_s, time_s / 1000);
        EXPECT_EQ(browser.evaluate(cells + '[' + std::to_string(3 - column) + "].textContent"), "-");
    }
    EXPECT_TRUE(is_on_first_screen(".answer, .view .notice.bad"));
    EXPECT_EQ(
        browser.evaluate("$('.fitted .card').filter((card) => card.scrollWidth > card.clientWidth).length"),
        0);
    browser.point_at(".plot", 0.2, 0.5);
    EXPECT_EQ(
        browser.evaluate(
            "[...$('.legend.lines')[0].querySelectorAll('b')].map((value) => value.textContent !== '')"),
        Json({true, true}));

    browser.type(beta, "0.5");
    browser.type("[type=text][aria-label=fast_threshold]", "150");
    browser.type("[placeholder]", "firmware.params.Beta=0.875");
    const std::string form = "[$('select')[0].value, $('" + beta + "')[0].value, $('" + beta +
                             "')[0].disabled, "
                             "$('[aria-label=fast_threshold]')[0].value, $('.runs :checked').length]";
    EXPECT_EQ(browser.evaluate(form), Json({"s.toml", "0.875", true, "150", 2}));
    browser.reload();
    browser.await("$('.slider').length && $('.job').length");
    EXPECT_EQ(browser.evaluate(form), Json({"s.toml", "0.875", true, "150", 2}));
    browser.click(".primary");
    await_outcome("s-barre-2", "FAILED");
    EXPECT_EQ(stored_beta("s-barre-2"), "0.875\n");

    browser.await("$('.job').length === 3");
    fs::remove_all(here.path("results/s-barre"));
    browser.evaluate("dispatchEvent(new Event('focus'))");
    browser.await("$('.job').length === 2");
    EXPECT_EQ(text_of(".runs label"), " s-barre-2\n a-barre");
    EXPECT_THAT(text_of(".notice"), HasSubstr("No longer among the results: s-barre."));

    browser.open(browser.evaluate("$('.runs a')[0].href"));
    EXPECT_EQ(words_of(".answer .code"), "[explain][results/s-barre-2]");
}

TEST_F(WorkbenchPage, ShowsWhatFirmwareSaidAndHowEachRunEnded) {
    here.write("mine.c", firmware_source(R"(results->rate /= 4; doca_pcc_dev_printf("hello <b>\n");)",
                                         "#warning mind this"));
    serve();
    choose_and_wait("mine.c", "under mine");
    browser.click(".primary");
    browser.await("$('.repeat').length");
    EXPECT_THAT(text_of(".view .compiler"), HasSubstr("mind this"));
    EXPECT_THAT(text_of(".view .printed"), HasSubstr("hello <b>"));
    await_outcome("s-mine", "done");

    here.write("mine.c", firmware_source("*(volatile int*)8 = 1;"));
    const std::string repeat = text_of(".repeat");
    EXPECT_EQ(json(repeat.substr(repeat.find(' ')) + " --out again")["flows"], summary_of("s-mine")["flows"]);
    browser.click(".primary");
    await_outcome("s-mine-2", "firmware faulted");
    browser.await("texts('.headline').join().includes('s-mine-2 did not finish')");
    tick("s-mine");
    tick("s-mine-2");

    choose_and_wait("barre", "under barre");
    browser.type("[placeholder]", "job.0.size=100000GB");
    browser.click(".primary");
    const auto await_redraw = [&] {
        browser.await("$('progress')[0]?.value > " + browser.evaluate("$('progress')[0]?.value || 0").dump());
    };
    await_redraw();
    const std::string first_tick = "texts('.dygraph-axis-label-x')[0]";
    EXPECT_EQ(browser.evaluate(first_tick), "0");
    browser.drag(".plot", 0.5, 0.8);
    const Json zoomed = browser.evaluate(first_tick);
    EXPECT_NE(zoomed, "0");
    await_redraw();
    EXPECT_EQ(browser.evaluate(first_tick), zoomed);

    // The run is the server's only child.
    ASSERT_EQ(
        here.shell(
                R"sh(kill -KILL $(grep -lsx "PPid:\s*$(cat server.pid)" /proc/[0-9]*/status | cut -d/ -f3))sh")
            .status,
        0);
    await_outcome("s-barre", "crashed");
    browser.await("texts('.view .notice.bad').join().includes('Signal 9 ended it')");
    browser.click(".primary");
    await_redraw();
    browser.click(".runs button");
    await_outcome("s-barre-2", "cancelled");
    EXPECT_EQ(browser.evaluate("[$('.runs .failed').length, $('.runs .good').length]"), Json({3, 1}));
}

}  // namespace
}  // namespace pcclab::test
