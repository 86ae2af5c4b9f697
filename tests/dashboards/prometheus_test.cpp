// The metrics and the dashboards' queries, against Debian's Prometheus.
#include <fmt/core.h>

#include <regex>

#include "support/background.hpp"
#include "support/program_fixture.hpp"
#include "system/shell.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

const std::string with_pauses = " --set switch.pfc_threshold=200KB --set name=" + shell_word(hostile_name);
const std::string metrics_address = R"(metrics: http://(\S+)/metrics)";

std::string replaced(const std::string& text, const char* pattern, const std::string& by) {
    return std::regex_replace(text, std::regex{pattern}, by);
}

/// With the variables as Grafana would fill them in.
std::vector<std::string> queries_of(const std::vector<std::string>& dashboards) {
    std::vector<std::string> queries;
    for (const std::string& name : dashboards) {
        const Json dashboard = read_json(source_path("dashboards/grafana/dashboards/" + name + ".json"));
        queries.push_back(replaced(dashboard.at("templating").at("list").at(1).at("query"),
                                   R"(label_values\((\w+), (\w+)\))", "$1{$2!=''}"));
        for (const Json& panel : dashboard.at("panels")) {
            for (const Json& target : panel.at("targets")) {
                queries.push_back(replaced(replaced(target.at("expr"), R"(\$__rate_interval)", "4s"),
                                           R"(\$(run|experiment))", ".*"));
            }
        }
    }
    return queries;
}

class Prometheus : public WithIncast {
protected:
    /// On a port of the kernel's choosing, which its log gives.
    void start(const std::string& configuration) {
        here.write("prometheus.yml", configuration);
        server_.emplace(
            here,
            prometheus_program("prometheus") +
                " --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=127.0.0.1:0");
        url_ = "http://" + server_->await(R"("Listening on" address=(\S+)\s)");
        server_->await("(Server is ready)");
    }

    /// At a Unix time, or now.
    Json query(const std::string& expression, const std::string& time = {}) const {
        std::string encoded;
        for (const char c : expression) encoded += fmt::format("%{:02x}", static_cast<unsigned char>(c));
        const Reply reply =
            http("GET", url_ + "/api/v1/query?query=" + encoded + (time.empty() ? "" : "&time=" + time));
        if (reply.status != 200) throw std::runtime_error(expression + ": " + reply.body);
        return Json::parse(reply.body).at("data").at("result");
    }

    double value(const std::string& expression, const std::string& time = {}) const {
        const Json result = query(expression, time);
        return result.empty() ? NAN : std::stod(result[0].at("value").at(1).get<std::string>());
    }

    std::string lint(const std::string& address) const {
        here.write("scrape.txt", http("GET", "http://" + address + "/metrics").body);
        const auto output =
            here.shell(prometheus_program("promtool") +
                       " check metrics <scrape.txt && grep -q ^pcclab_ scrape.txt && echo clean");
        return output.out + output.err;
    }

private:
    std::optional<Background> server_;
    std::string url_;
};

TEST_F(Prometheus, ScrapesALiveRunAndATuningAndAnswersEveryQuery) {
    Background run{here,
                   R"(nice "$PCCLAB" run s.toml --set job.0.size=100000GB --metrics-port 0)" + with_pauses};
    Background tuning{
        here,
        R"("$PCCLAB" tune s.toml --minimize sim_time_s --budget 4 --check-seeds 0 --metrics-port 0 --metrics-hold 200)"};
    const std::string run_address = run.await(metrics_address);
    const std::string tuning_address = tuning.await(metrics_address);
    EXPECT_THAT(run_address, testing::StartsWith("127.0.0.1:"));
    fs::copy(source_path("dashboards/prometheus/alerts.yml"), here.path());
    start(replaced(replaced(read_file(source_path("dashboards/prometheus/prometheus.yml")), "127.0.0.1:9464",
                            run_address),
                   "127.0.0.1:9465", tuning_address));

    for (const std::string& expression : queries_of({"fabric", "firmware", "tuning"})) {
        wait_until([&] { return std::isfinite(value(expression)); }, expression);
    }
    EXPECT_EQ(query("pcclab_cnps_total")[0]["metric"]["run"], hostile_name + "-barre");
    EXPECT_THAT(value("8e-9 * sum(rate(pcclab_delivered_bytes_total[9s])) / "
                      "sum(rate(pcclab_run_time_seconds_total[9s]))"),
                testing::AllOf(testing::Gt(200), testing::Lt(400)));
    wait_until([&] { return value("pcclab_experiment_runs_total") == 4; }, "the tuning's four runs");
    EXPECT_EQ(lint(run_address), "clean\n");
    EXPECT_EQ(lint(tuning_address), "clean\n");

    const std::string port = run_address.substr(run_address.find(':') + 1);
    for (const std::string command :
         {"run s.toml --metrics-port ", "sweep s.toml --seeds 2 --metrics-port "}) {
        EXPECT_THAT(json(command + port + " --out busy", 2).value("error", ""),
                    HasSubstr("the port is busy"));
    }
    EXPECT_FALSE(fs::exists(here.path("busy")));
    EXPECT_EQ(run.stop(), 130);
}

TEST_F(Prometheus, BackfillsAFinishedRunWithItsTotalsAndPeaks) {
    const Json summary = json("run s.toml --out r" + with_pauses);
    EXPECT_EQ(json("metrics r -o fine.txt --end 1700000000")["stretch"], 1e6);
    // Ten samples to a millisecond.
    json("metrics r -o coarse.txt --end 1700000000 --stretch 100 --label coarse");
    const auto loaded = here.shell("for file in fine coarse; do " + prometheus_program("promtool") +
                                   " tsdb create-blocks-from openmetrics $file.txt data || exit; done");
    ASSERT_EQ(loaded.status, 0) << loaded.err;
    start("");
    for (const std::string& expression : queries_of({"fabric", "firmware"}))
        EXPECT_FALSE(query(expression, "1699999900").empty()) << expression;
    for (const std::string which : {"{run='coarse'}", "{run!='coarse'}"}) {
        const auto expect = [&](const std::string& expression, double exact) {
            EXPECT_NEAR(value(replaced(expression, "@", which), "1700000001"), exact, exact / 1000)
                << expression << which;
        };
        expect("pcclab_delivered_bytes_total@", 8e6);
        expect("pcclab_cnps_total@", summary["packets"]["cnp"]);
        expect("pcclab_pauses_total@", summary["pfc"]["pauses"]);
        expect("sum(pcclab_port_paused_seconds_total@)", summary["pfc"]["paused_s"]);
        expect("max(max_over_time(pcclab_queue_bytes@[1h]))", summary["queue_bytes"]["max_any"]);
    }
    EXPECT_THAT(refusal("metrics r -o s.toml"), HasSubstr("not as pcclab wrote it"));
    EXPECT_THAT(refusal("metrics r -o x.txt --stretch -1"), HasSubstr("positive"));
}

TEST_F(Prometheus, PassesTheConfigurationAndFiresEachAlertOnlyWhenItShould) {
    const std::string promtool = prometheus_program("promtool");
    const auto output = here.shell(promtool + R"( check config "$1" && )" + promtool + R"( test rules "$2")",
                                   {source_path("dashboards/prometheus/prometheus.yml"),
                                    source_path("tests/dashboards/alerts_test.yml")});
    EXPECT_EQ(output.status, 0) << output.out << output.err;
}

}  // namespace
}  // namespace pcclab::test
