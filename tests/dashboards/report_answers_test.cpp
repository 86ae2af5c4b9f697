// What a report says first, and what it explains when something in it is clicked.
#include <fmt/core.h>

#include "dashboards/page_fixture.hpp"
#include "system/shell.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class ReportPage : public InABrowser {
protected:
    /// Edits a result's summary and series, as a later analysis or an earlier release would have them.
    void edit_result(const std::string& folder, const std::function<void(Json&, Json&)>& edit) const {
        Json summary = read_json(here.path(folder + "/summary.json"));
        Json series = read_json(here.path(folder + "/series.json"));
        edit(summary, series);
        here.write(folder + "/summary.json", to_text(summary));
        here.write(folder + "/series.json", to_text(series));
    }

    std::string explain_words(const std::string& folder, const std::string& options) const {
        return "[explain][" + here.path(folder).string() + ']' + options;
    }
};

Json planted_cause(const std::string& kind, double time_s, const std::string& where) {
    return {{"kind", kind},
            {"time_s", time_s},
            {"where", where},
            {"text", "It met " + kind + '.'},
            {"places", Json::array({{{"where", where}, {"time_s", time_s}}})}};
}

TEST_F(ReportPage, RanksServingByItsRequestsAndSplitsTheTimeOfEach) {
    json("compare suite/kv-dispatch --firmware line-rate --firmware barre --out c --set job.0.name=" +
         shell_word(hostile_name));
    open_report("c");
    EXPECT_THAT(text_of(".headline"), HasSubstr("The mean request was quickest in barre"));
    EXPECT_EQ(browser.evaluate("$('svg.requests g').length"), 2 * 16);
    EXPECT_EQ(browser.evaluate("$('svg.requests g:first-child rect').length"), 2 * 4);
    EXPECT_THAT(text_of("figcaption"), HasSubstr("compute 2 ms"));
    json("run inference/llama-70b --backend flow --set job.0.rate=900 --out o");
    open_report("o");
    EXPECT_THAT(text_of(".headline"), HasSubstr("cannot keep up"));
}

TEST_F(ReportPage, LeadsWithTheAnswerAndExplainsJobsFlowsAndLinks) {
    here.write("s.toml", here.read("s.toml") + "\n[expect]\nsim_time_s = { max = 0.0003 }\n");
    const Json runs = json("compare s.toml --firmware dcqcn --firmware barre --out c --set job.0.name=" +
                               shell_word(hostile_name),
                           1)["runs"];
    const double slow = runs[0]["summary"]["sim_time_s"];
    const double quick = runs[1]["summary"]["sim_time_s"];
    const std::string port = "host 0 port 0 (to switch 5)";
    std::string flow;
    edit_result("c/dcqcn", [&](Json& summary, Json& series) {
        summary["jobs"][0]["causes"] = {planted_cause("rate-limit", 3e-4, hostile_name),
                                        planted_cause("pause", 1e-4, port)};
        flow = series["panels"][1]["lines"][0]["name"];
        series["explanations"] = Json::object();
        series["explanations"]["flows"][0] = {
            {"name", flow},   {"job", hostile_name},
            {"src", 0},       {"dst", 4},
            {"path", {port}}, {"causes", Json::array({planted_cause("loss", 2e-5, port)})}};
        const Json cost{
            {"job", hostile_name}, {"kind", "pause"}, {"time_s", 1e-4}, {"text", "It was paused here."}};
        series["explanations"]["links"][0] = {{"index", 0}, {"name", port}, {"causes", Json::array({cost})}};
        // Each of the five links is full in one direction, in every frame.
        for (Json& frame : series["fabric"]["frames"])
            frame.update({{"load", {100, 7, 100, 7, 100, 7, 100, 7, 7, 100}}, {"paused", Json::array()}});
    });
    edit_result("c/barre", [&](Json& summary, Json&) {
        summary["jobs"][0]["causes"] = Json::array({planted_cause("rate-limit", 5e-5, "elsewhere")});
    });
    json("report c");
    open_report("c");

    EXPECT_THAT(
        text_of(".answer"),
        AllOf(HasSubstr(fmt::format("barre was quicker: {:.4g} µs, {:.0f}% less than the {:.4g} µs of dcqcn.",
                                    1e6 * quick, 100 * (1 - quick / slow), 1e6 * slow)),
              HasSubstr("grew most was rate limits, by 250 µs, traced to " + hostile_name)));
    EXPECT_THAT(text_of(".notice.bad"),
                testing::MatchesRegex("FAILED dcqcn: sim_time_s is .*, and must be at most 0.0003."));
    EXPECT_TRUE(is_on_first_screen(".answer, .notice.bad, .job"));

    browser.click(".job");
    EXPECT_EQ(text_of(".explanation .cause"), "rate limits300 µs, 75%\npauses100 µs, 25%");
    EXPECT_EQ(words_of(".explanation .code"), explain_words("c/dcqcn", "[--job][" + hostile_name + ']'));
    browser.click(".explanation .chips button");
    EXPECT_THAT(text_of(".explanation"), AllOf(HasSubstr("Flow " + flow), HasSubstr("It met loss.")));
    EXPECT_THAT(words_of(".explanation .code"), testing::EndsWith("[--flow][0:4]"));
    browser.click(".explanation .path button");
    EXPECT_THAT(text_of(".explanation"), AllOf(HasSubstr("Link " + port), HasSubstr("It was paused here.")));
    browser.click(".explanation .close");
    EXPECT_EQ(browser.evaluate("[$('.explanation').length, document.images.length]"), Json({0, 0}));

    EXPECT_THAT(text_of(".reading"),
                testing::StartsWith("5 links tie for hottest, at 100% load: 4 out of hosts, 1 into hosts."));
    // The five hosts are spread along the bottom of the map.
    browser.click_at(".fabric canvas", 0.1, 0.9);
    EXPECT_THAT(text_of(".explanation"), HasSubstr("It was paused here."));
    browser.click(".explanation .close");
    browser.click_at(".fabric canvas", 0.9, 0.9);
    EXPECT_THAT(text_of(".explanation"), AllOf(HasSubstr("host 4 → switch 5"),
                                               HasSubstr("cost no job any time"), HasSubstr("load was 7%")));
    browser.click(".explanation .close");

    // The two runs' charts of jobs come first, and then those of the flows' rates.
    browser.evaluate("$('.plot.explains')[2].id = 'rates'");
    browser.click_at("#rates", 0.2, 0.5);
    browser.await("$('.explanation').length");
    EXPECT_THAT(text_of(".explanation"), HasSubstr("its firmware allowed"));
    EXPECT_THAT(words_of(".explanation .code"),
                testing::ContainsRegex(R"(\[--flow\]\[[0-3]:4\]\[--at\]\[[0-9.]+us\]$)"));

    browser.resize(390, 800);
    browser.reload();
    EXPECT_TRUE(is_on_first_screen(".answer, .notice.bad"));
    EXPECT_EQ(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);

    fs::copy(source_path("tests/stored/format-1"), here.path("an old one"), fs::copy_options::recursive);
    json("report 'an old one'");
    open_report("an old one");
    browser.click(".job");
    EXPECT_THAT(text_of(".explanation"), HasSubstr("no causes stored"));
    const std::string job = read_json(here.path("an old one/summary.json"))["jobs"][0]["name"];
    EXPECT_EQ(words_of(".explanation .code"), explain_words("an old one", "[--job][" + job + ']'));
}

TEST_F(ReportPage, TellsLinesApartAndExplainsAPipelinesGaps) {
    here.write("two.toml", star(25,
                                "name = 'a'\nkind = 'incast'\nsize = '100KB'\n[[job]]\nname = 'b'\nkind = "
                                "'incast'\nsize = '100KB'"));
    json("run two.toml --out two");
    open_report("two");
    browser.evaluate(
        "$('.legend.lines').slice(0, 2).forEach((legend, i) => legend.id = ['jobs', 'flows'][i])");
    EXPECT_EQ(
        browser.evaluate("[$('#flows i').length, new Set($('#flows i').map((i) => i.style.background)).size, "
                         "$('#flows')[0].scrollHeight - $('#flows')[0].clientHeight]"),
        Json({24, 24, 0}));
    // Job a is blue and job b orange, so in every tint their flows have more blue than red, or less.
    EXPECT_EQ(browser.evaluate(R"([...new Set($('#jobs .name, #flows .name').map((name) => {
        const [red, , blue] = /rgb\((.*?)\)/.exec(name.firstChild.style.background)[1].split(',').map(Number);
        return name.textContent[0] + (blue > red ? ' blue' : ' orange');
    }))])"),
              Json::array({"a blue", "b orange"}));

    here.write("p.toml", pipeline_scenario());
    const std::string run =
        "run p.toml --backend flow --out p --set job.0.microbatches=6 --set job.0.schedule=";
    json(run + "1f1b");
    open_report("p");
    EXPECT_EQ(text_of(".stages div"), "stage 0\nstage 1\nstage 2");
    // The last stage first waits for two forward passes and a send, and then for a send of 1 MB at 400 Gb/s.
    browser.click("rect.gap[y='48']");
    EXPECT_THAT(text_of(".explanation"),
                AllOf(HasSubstr("Gap on stage 2"),
                      HasSubstr("waited for the forward pass of micro-batch 0 on stage 1"),
                      HasSubstr("stages took")));
    const Json parts =
        browser.evaluate("texts('.gap .cause span').map((part) => " + seconds_in("part") + ')');
    EXPECT_NEAR(parts[1].get<double>(), 25e-6, 6e-6);
    EXPECT_NEAR(parts[0].get<double>(), 200e-6 + parts[1].get<double>(), 1e-6);
    browser.click(".explanation .close");
    browser.click("rect.gap[y='0']");
    EXPECT_THAT(text_of(".explanation"),
                HasSubstr("waited for the backward pass of micro-batch 0 on stage 1"));

    json(run + "interleaved");
    open_report("p");
    browser.click("rect.gap[y='0']");
    EXPECT_THAT(text_of(".explanation"),
                AllOf(HasSubstr("until its forward pass of micro-batch 0, chunk 1"),
                      HasSubstr("waited for the forward pass of micro-batch 0 on stage 2")));
}

TEST_F(ReportPage, OfASweepAndATuningNameTheBestAndTheBrokenLimits) {
    // A high beta is quickest and makes the longest queue, and the limit forbids that.
    here.write("s.toml", here.read("s.toml") + "\n[expect]\nqueue_bytes.max = { max = 2400000 }\n");
    const std::string command =
        "sweep s.toml --vary firmware.params.beta=0.6,0.9,0.99 --vary nic.cores=2,4 --out w";
    const Json sweep = json(command, 1);
    const Json* best = nullptr;
    Json flagged = Json::array();
    for (const Json& run : sweep["runs"]) {
        const bool breaks = run["summary"]["queue_bytes"]["max"] > 2'400'000;
        if (breaks) flagged.push_back(run["summary"]["sim_time_s"]);
        if (!breaks && (best == nullptr || run["summary"]["sim_time_s"] < (*best)["summary"]["sim_time_s"]))
            best = &run;
    }
    ASSERT_TRUE(best != nullptr && flagged.size() == 2 && flagged[0] < (*best)["summary"]["sim_time_s"])
        << flagged;
    EXPECT_EQ(sweep["best"]["set"], (*best)["set"]);
    const auto names_them =
        AllOf(HasSubstr("The best setting by sim_time_s is firmware.params.beta=" +
                        (*best)["set"]["firmware.params.beta"].dump()),
              HasSubstr("2 others did better"), HasSubstr("queue_bytes.max at most 2400000 (2 times)"),
              HasSubstr(sweep["best"]["command"].get<std::string>()));
    EXPECT_THAT(here.shell(R"("$PCCLAB" )" + command).out, names_them);
    open_report("w");
    EXPECT_THAT(text_of(".answer, .notice"), names_them);
    for (const std::string shown : browser.evaluate("texts('.answer .code')"))
        EXPECT_EQ(json(shown.substr(shown.find(' ')) + " --out again")["flows"], (*best)["summary"]["flows"]);
    EXPECT_EQ(
        browser.evaluate("[$('.heat .flagged').length, $('circle.flagged').length, $('.heat .best').length]"),
        Json({2, 2, 1}));

    browser.choose("packets.cnp");
    const std::string chosen = text_of(".answer, .heat td");
    browser.click(".sortable td a");
    browser.await("$('.job').length");
    browser.back();
    // A reload stands for a browser that has not kept the page in memory.
    for (const bool reloads : {false, true}) {
        if (reloads) browser.reload();
        EXPECT_EQ(browser.evaluate("[$('select')[0].value, $('svg')[0].ariaLabel.split(' ')[0]]"),
                  Json::array({"packets.cnp", "packets.cnp"}));
        EXPECT_EQ(text_of(".answer, .heat td"), chosen);
    }

    const std::string tune =
        "tune s.toml --minimize sim_time_s --set firmware.params.beta=0.9 --vary "
        "firmware.params.beta=0.98..0.999 --budget 4 --check-seeds 0 --out t";
    const auto explains = AllOf(HasSubstr("None of 4 runs did better than the start within the limits."),
                                HasSubstr("3 candidates did better in sim_time_s but broke a limit: "
                                          "queue_bytes.max at most 2400000 (3 times)."));
    EXPECT_THAT(here.shell(R"("$PCCLAB" )" + tune).out, explains);
    open_report("t");
    EXPECT_THAT(text_of(".answer"), AllOf(explains, HasSubstr("pcclab run s.toml")));
    EXPECT_TRUE(is_on_first_screen(".answer"));
}

}  // namespace
}  // namespace pcclab::test
