// The pages, in Chromium, and the server behind the workbench.
#include "support/browser.hpp"
#include "support/program_fixture.hpp"
#include "system/shell.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

using Pages = WithIncast;

const std::string hostile_names =
    " --set name=" + shell_word(hostile_name) + " --set job.0.name=" + shell_word(hostile_name);
const std::string workbench_address = R"(is at (\S+)\s)";

TEST_F(Pages, OfASweepATuningAndTheirRunsShowTheirFigures) {
    const Json sweep =
        json("sweep s.toml --vary nic.cores=1,2,4 --vary switch.pfc_threshold=100KB,9MB --seeds 2 --out w" +
             hostile_names);
    json(
        "tune s.toml --minimize sim_time_s --minimize queue_bytes.max --vary firmware.params.beta --budget 8 "
        "--check-seeds 2 --out t" +
        hostile_names);
    const Browser browser{here};
    browser.open("file://" + here.path("w/report.html").string());
    EXPECT_EQ(browser.evaluate("[texts('h1')[0], document.images.length, $('svg').map((plot) => "
                               "plot.querySelectorAll('circle').length)]"),
              Json({hostile_name, 0, {6, 12}}));
    browser.choose("pfc.pauses");
    const auto pauses = [&](std::size_t run) {
        return sweep["runs"][run]["summary"]["pfc"]["pauses"].get<double>();
    };
    EXPECT_EQ(browser.evaluate("texts('.heat td').map(Number)"),
              Json({(pauses(0) + pauses(1)) / 2, (pauses(4) + pauses(5)) / 2, (pauses(8) + pauses(9)) / 2, 0,
                    0, 0}));

    browser.click(".sortable td a");
    browser.await("texts('.reading')[0]");
    EXPECT_THAT(browser.evaluate("texts('.reading')[0]").get<std::string>(),
                testing::ContainsRegex("host [0-3] → switch 5: [0-9]+% load, paused"));
    const Json moment = browser.evaluate("texts('.fabric b')[0]");
    // WebDriver's Home key.
    browser.type(".fabric input", "\uE011");
    EXPECT_NE(browser.evaluate("texts('.fabric b')[0]"), moment);
    EXPECT_THAT(browser.evaluate("texts('.reading')[0]").get<std::string>(),
                testing::Not(HasSubstr("paused")));

    browser.open("file://" + here.path("t/report.html").string());
    EXPECT_EQ(browser.evaluate("[texts('h1')[0], document.images.length, $('svg').length]"),
              Json({hostile_name, 0, 5}));
    EXPECT_THAT(browser.evaluate("texts('pre').join()").get<std::string>(), HasSubstr("algo_param_index=0"));
    EXPECT_EQ(browser.console(), "");
}

TEST_F(Pages, OfAHybridRunShadeWhatWasSkipped) {
    const Browser browser{here};
    const auto is_shaded = [&](const std::string& backend) {
        json("run s.toml --set job.0.senders=1 --set job.0.size=100MB --backend " + backend + " --out " +
             backend);
        browser.open("file://" + here.path(backend + "/report.html").string());
        // Only shading leaves no pixel clear in the middle of a chart.
        return browser.evaluate(R"($('.plot canvas').slice(0, 1).map((canvas) => {
            const row = canvas.getContext('2d').getImageData(canvas.width / 2, canvas.height / 2, 30, 30).data;
            return row.every((value, i) => i % 4 !== 3 || value > 0);
        })[0])");
    };
    EXPECT_EQ(is_shaded("packet"), false);
    EXPECT_EQ(is_shaded("hybrid"), true);
    EXPECT_THAT(browser.evaluate("texts('.faint').join()").get<std::string>(), HasSubstr("Grey marks"));
    EXPECT_EQ(browser.console(), "");
}

TEST_F(Pages, OfTheWorkbenchRunsWatchesCancelsAndOverlays) {
    json("sweep s.toml --seeds 2 --out results/earlier");
    Background server{here, R"("$PCCLAB" serve)"};
    const Browser browser{here};
    browser.open(server.await(workbench_address));
    browser.await("$('.slider').length > 10 && texts('.runs label').includes(' earlier')");
    browser.choose("dcqcn-tuned");
    browser.await("$('[aria-label=rpg_time_reset]')[0]?.value === '60us'");
    // WebDriver's End key.
    browser.type("[type=range][aria-label=rpg_min_dec_fac]", "\uE010");
    browser.click(".primary");
    browser.await("texts('.view h2').includes('Figures')");
    const std::string command = browser.evaluate("texts('.view .code').pop()");
    EXPECT_EQ(command, "pcclab run s.toml --firmware dcqcn-tuned --set firmware.params.rpg_min_dec_fac=100");
    EXPECT_EQ(json(command.substr(command.find(' ')) + " --out again")["flows"],
              read_json(here.path("results/s-dcqcn-tuned/summary.json"))["flows"]);

    browser.type("[placeholder]", "nic.cores=none");
    browser.click(".primary");
    browser.await("texts('aside .bad').join().includes('whole number')");
    browser.type("[placeholder]", "job.0.size=100000GB");
    browser.click(".primary");
    browser.await(
        "texts('.legend button').some((name) => name.startsWith('s-dcqcn-tuned-2: ')) && "
        "$('progress')[0].value > 0");
    browser.await("$('progress')[0].value > " + browser.evaluate("$('progress')[0].value").dump());
    browser.click(".runs button");
    browser.await("texts('.view .notice').join().includes('interrupted')");
    EXPECT_EQ(browser.evaluate("texts('.view figure:first-of-type .legend .name').slice(0, 2)"),
              Json({"s-dcqcn-tuned: incast", "s-dcqcn-tuned-2: incast"}));
    browser.click(".runs input");
    browser.await("$('.repeat').length === 1");

    browser.open(browser.evaluate("$('.runs a').pop().href"));
    browser.click(".sortable td a");
    browser.await("texts('h2').includes('The fabric')");
    EXPECT_EQ(browser.console(), "");
    EXPECT_EQ(server.stop(), 0);
}

TEST_F(Pages, OfTheWorkbenchGoOnlyToWhoeverHasItsAddress) {
    json("run s.toml --out lab/results/r");
    json("run s.toml --out outside");
    ASSERT_EQ(
        here.shell("cp s.toml lab/ && ln -s ../s.toml lab/link.toml && ln -s ../../outside lab/results/link")
            .status,
        0);
    fs::create_symlink("scenario.toml", here.path("lab/results/r/link.csv"));
    Background server{here, R"("$PCCLAB" serve lab)"};
    const std::string url = server.await(workbench_address);
    const std::string site = url.substr(0, url.find('/', 8));
    ASSERT_THAT(site, testing::StartsWith("http://127.0.0.1:"));

    EXPECT_EQ(http("GET", url + "results/r/report.html").status, 200);
    EXPECT_EQ(http("POST", url + "api/catalog", "{}", {{"Origin", site}}).status, 200);
    EXPECT_EQ(http("GET", site + '/').status, 403);
    EXPECT_EQ(http("POST", site + '/' + std::string(32, '0') + "/api/catalog", "{}").status, 403);
    EXPECT_EQ(http("GET", url, "", {{"Host", "other.invalid"}}).status, 403);
    for (const char* origin : {"http://other.invalid", "null"})
        EXPECT_EQ(http("POST", url + "api/catalog", "{}", {{"Origin", origin}}).status, 403);
    for (const std::string path :
         {"../../outside/report.html", "%2e%2e/%2e%2e/outside/report.html", "link/report.html",
          "r/scenario.toml", "r/scenario.toml%00.csv", "r/scenario.toml%00/report.html", "r/link.csv"}) {
        EXPECT_EQ(http("GET", url + "results/" + path).status, 400) << path;
    }
    EXPECT_EQ(http("GET", url + "results/" + here.path("outside/report.html").string()).status, 400);

    const auto objection = [&](const std::string& request, const std::string& body) {
        return Json::parse(http("POST", url + "api/" + request, body).body).value("error", "none");
    };
    EXPECT_EQ(objection("describe", R"({"scenario": "lab/s.toml"})"), "none");
    EXPECT_THAT(objection("run", R"({"scenario": "s.toml"})"), HasSubstr("not among those offered"));
    EXPECT_THAT(objection("run", R"({"scenario": "lab/link.toml"})"), HasSubstr("not among those offered"));
    EXPECT_THAT(objection("run", R"({"scenario": "lab/s.toml", "firmware": "outside/firmware.elf"})"),
                HasSubstr("not among those offered"));
    EXPECT_THAT(objection("run", R"({"scenario": "lab/s.toml", "set": ["topology.file=s.toml"]})"),
                HasSubstr("does not set this key"));
    EXPECT_THAT(objection("view", R"({"names": ["link"]})"), HasSubstr("no such result"));
    EXPECT_THAT(objection("view", "{"), HasSubstr("parse error"));
    EXPECT_THAT(json("serve lab --port " + site.substr(site.rfind(':') + 1), 2).value("error", ""),
                HasSubstr("the port is busy"));
}

}  // namespace
}  // namespace pcclab::test
