// The schedules against their published descriptions, which are written out here a second time and replayed
// on paper.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/simulation.hpp"
#include "workload/training/schedule.hpp"

namespace pcclab::test {
namespace {

/// 'F', 'B' for the input gradient, 'W', or 'X' for both gradients. `place` is the virtual stage in the pipe.
struct Op {
    char what;
    int microbatch;
    int place;
    int pipe = 0;
};
/// Ops that start together and end together.
using Slot = std::vector<Op>;
using Order = std::vector<Slot>;

struct Shape {
    std::string schedule;
    int p;
    int m;
    /// Milliseconds.
    double f;
    double b;
    double w;
    int v = 1;
};

Order in_pairs(const Shape& shape, int s, int warm_up) {
    const int total = shape.m * shape.v;
    const auto op = [&](char what, int k) {
        const int chunk = k / shape.p % shape.v;
        return Slot{{what, shape.p * (k / (shape.p * shape.v)) + k % shape.p,
                     (what == 'F' ? chunk : shape.v - 1 - chunk) * shape.p + s}};
    };
    Order order;
    int forwards = 0;
    int backwards = 0;
    while (forwards < std::min(warm_up, total)) order.push_back(op('F', forwards++));
    while (forwards < total) order.insert(order.end(), {op('F', forwards++), op('X', backwards++)});
    while (backwards < total) order.push_back(op('X', backwards++));
    return order;
}

Order zero_bubble(const Shape& shape, int s, int warm_up, int lag) {
    Order order;
    int weights = 0;
    for (int j = 0; j < std::min(warm_up, shape.m); ++j) order.push_back({{'F', j, s}});
    for (int j = 0; j < shape.m; ++j) {
        order.push_back({{'B', j, s}});
        if (j >= lag) order.push_back({{'W', weights++, s}});
        if (warm_up + j < shape.m) order.push_back({{'F', warm_up + j, s}});
    }
    while (weights < shape.m) order.push_back({{'W', weights++, s}});
    return order;
}

Order chimera(const Shape& shape, int r) {
    Order order;
    for (int unit = 0; unit < shape.m / shape.p; ++unit) {
        for (int slot = 0; slot < 4 * shape.p; ++slot) {
            for (int k = 0; k < shape.p; ++k) {
                const int pipe = k % 2;
                const int j = k / 2;
                const int s = pipe == 0 ? r : shape.p - 1 - r;
                if (slot == s + 2 * j) order.push_back({{'F', unit * shape.p + j, s, pipe}});
                if (slot == 2 * shape.p - 1 - s + 2 * j)
                    order.push_back({{'X', unit * shape.p + j, s, pipe}});
            }
        }
    }
    return order;
}

Order dualpipe(const Shape& shape, int r) {
    const int half = shape.p / 2;
    const int h = std::min(r, shape.p - 1 - r);
    std::map<std::pair<bool, int>, int> next;
    const auto op = [&](char what, int direction) {
        const int pipe = r < half ? direction : 1 - direction;
        return Op{what, next[{what == 'F', pipe}]++, pipe == 0 ? r : shape.p - 1 - r, pipe};
    };
    const Slot weight{{'W', 0, 0}};
    Order order;
    const auto add = [&](std::initializer_list<Slot> slots) { order.insert(order.end(), slots); };
    for (int i = 0; i < 2 * (half - h - 1); ++i) add({{op('F', 0)}});
    for (int i = 0; i < h + 1; ++i) add({{op('F', 0)}, {op('F', 1)}});
    for (int i = 0; i < half - h - 1; ++i) add({{op('B', 1)}, weight, {op('F', 1)}});
    for (int i = 0; i < shape.m / 2 - shape.p + h + 1; ++i) {
        if (i == 0 && h == half - 1) {
            add({{op('F', 0)}, {op('X', 1)}});
        } else {
            add({{op('F', 0), op('X', 1)}});
        }
        add({{op('F', 1), op('X', 0)}});
    }
    for (int i = 0; i < half - h - 1; ++i) add({{op('X', 1)}, {op('F', 1), op('X', 0)}});
    for (int i = 0; i < 2 * (h + 1); ++i) add({{op(i > h ? 'B' : 'X', 1 - i % 2)}});
    for (int i = 0; i < half - h - 1; ++i) add({weight, {op('B', 0)}});
    for (int i = 0; i < h + 1; ++i) add({weight});
    return order;
}

Order order_of(const Shape& shape, int s) {
    const int p = shape.p;
    if (shape.schedule == "gpipe") return in_pairs(shape, s, shape.m);
    if (shape.schedule == "1f1b") return in_pairs(shape, s, p - 1 - s);
    if (shape.schedule == "interleaved") return in_pairs(shape, s, 2 * (p - 1 - s) + (shape.v - 1) * p);
    if (shape.schedule == "zb-h1") return zero_bubble(shape, s, p - s, s);
    if (shape.schedule == "zb-h2") return zero_bubble(shape, s, 2 * (p - s) - 1, 2 * s);
    return shape.schedule == "chimera" ? chimera(shape, s) : dualpipe(shape, s);
}

/// With free communication.
class Replay {
public:
    explicit Replay(const Shape& shape) : shape_(shape) {
        std::vector<Stage> stages;
        for (int s = 0; s < shape.p; ++s) stages.push_back({order_of(shape, s)});
        while (std::ranges::count_if(stages, [&](Stage& stage) { return step(stage); }) != 0) continue;
        for (const Stage& stage : stages) {
            EXPECT_EQ(stage.next, stage.order.size());
            bubble = std::max(bubble, stage.idle);
            end = std::max(end, stage.free);
        }
    }

    double bubble = 0;
    double end = 0;

private:
    struct Stage {
        Order order;
        std::size_t next = 0;
        double free = 0;
        double idle = 0;
    };

    bool step(Stage& stage) {
        if (stage.next == stage.order.size()) return false;
        double start = stage.free;
        double length = 0;
        for (const Op& op : stage.order[stage.next]) {
            length +=
                std::map<char, double>{
                    {'F', shape_.f}, {'B', shape_.b}, {'W', shape_.w}, {'X', shape_.b + shape_.w}}[op.what] /
                shape_.v;
            const int source = op.place + (op.what == 'F' ? -1 : 1);
            if (op.what == 'W' || source < 0 || source == shape_.p * shape_.v) continue;
            const auto input = ends_.find({op.what == 'F', op.microbatch, source, op.pipe});
            if (input == ends_.end()) return false;
            start = std::max(start, input->second);
        }
        if (stage.next != 0) stage.idle += start - stage.free;
        stage.free = start + length;
        for (const Op& op : stage.order[stage.next++]) {
            if (op.what != 'W') ends_[{op.what == 'F', op.microbatch, op.place, op.pipe}] = stage.free;
        }
        return true;
    }

    Shape shape_;
    std::map<std::tuple<bool, int, int, int>, double> ends_;
};

Simulation simulate(const Shape& shape, const std::string& backend = "flow") {
    return Simulation{
        star(shape.p, fmt::format("kind = 'training'\nschedule = '{}'\npp = {}\nmicrobatches = {}\nchunks = "
                                  "{}\nactivation = 64\n"
                                  "forward = '{}ms'\nbackward_input = '{}ms'\nbackward_weight = '{}ms'",
                                  shape.schedule, shape.p, shape.m, shape.v, shape.f, shape.b, shape.w)),
        {"backend=" + backend, "nic.profile=ideal"}};
}

std::vector<Shape> shapes_of(const std::string& schedule) {
    std::vector<Shape> shapes;
    for (const int p : {2, 3, 4, 8}) {
        for (const int m : {1, p - 1, p, 2 * p, 2 * p + 2, 4 * p}) {
            const bool both_ways = schedule == "chimera" || schedule == "dualpipe";
            if ((both_ways && p % 2 != 0) || (schedule == "dualpipe" && m < 2 * p) ||
                ((schedule == "chimera" || schedule == "interleaved") && m % p != 0))
                continue;
            for (const auto& [f, b, w] :
                 {std::array{10.0, 10.0, 10.0}, {10, 12, 8}, {10, 14, 3}, {5, 9, 11}}) {
                shapes.push_back({schedule, p, m, f, b, w, schedule == "interleaved" ? 2 + m / p % 2 : 1});
            }
        }
    }
    return shapes;
}

/// The published bubble, where it holds.
std::optional<double> formula(const Shape& shape) {
    const auto& [schedule, p, m, f, b, w, v] = shape;
    if (schedule == "gpipe" || schedule == "1f1b" || schedule == "interleaved")
        return (p - 1) * (f + b + w) / v;
    if (schedule == "chimera")
        return m == p && b + w == 2 * f ? std::optional{2 * (p - 2) * f} : std::nullopt;
    if (schedule == "dualpipe")
        return f == w && b == w ? std::optional{(p / 2.0 - 1) * (f + 2 * (b + w) - 3 * w)} : std::nullopt;
    if (m < 2 * p || w > f || f > b) return std::nullopt;
    return (p - 1) * (f + b - (schedule == "zb-h1" ? 1 : 2) * w);
}

class EachSchedule : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Pipelines, EachSchedule,
                         testing::Values("gpipe", "1f1b", "interleaved", "zb-h1", "zb-h2", "chimera",
                                         "dualpipe"));

TEST_P(EachSchedule, HasTheBubbleOfItsReplayAndItsFormula) {
    int formulas = 0;
    int count = 0;
    for (const Shape& shape : shapes_of(GetParam())) {
        SCOPED_TRACE(fmt::format("p {} m {} F {} B {} W {}", shape.p, shape.m, shape.f, shape.b, shape.w));
        const Replay paper{shape};
        const Simulation run = simulate(shape, ++count % 5 == 0 ? "packet" : "flow");
        EXPECT_NEAR(1e3 * run["jobs.0.time_s"], paper.end, paper.end / 500);
        EXPECT_NEAR(1e3 * run["jobs.0.bubble_s"], paper.bubble, paper.end / 500);
        if (const auto expected = formula(shape)) {
            EXPECT_NEAR(1e3 * run["jobs.0.bubble_s"], *expected, paper.end / 500);
            ++formulas;
        }
    }
    EXPECT_GE(formulas, 6);
}

TEST(Zb2p, IsNoWorseThanZbH1AndOftenHasNoBubble) {
    for (const Shape& shape : shapes_of("zb-h1")) {
        Shape searched = shape;
        searched.schedule = "zb-2p";
        const Replay h1{shape};
        const Simulation run = simulate(searched);
        SCOPED_TRACE(fmt::format("p {} m {} F {} B {} W {}", shape.p, shape.m, shape.f, shape.b, shape.w));
        EXPECT_LE(1e3 * run["jobs.0.bubble_s"], h1.bubble + h1.end / 500);
        EXPECT_LE(1e3 * run["jobs.0.time_s"], h1.end * 1.002);
        if (shape.m >= 2 * shape.p && shape.f == shape.w) {
            EXPECT_LT(1e3 * run["jobs.0.bubble_s"], h1.end / 500);
        }
    }
}

RC_GTEST_PROP(Zb2p, KeepsAtMostTwiceAsManyMicroBatchesAliveAsStages, ()) {
    const Pipeline pipeline{Schedule::zb_2p, *rc::gen::inRange(1U, 9U), *rc::gen::inRange(1U, 40U)};
    std::vector<PassTimes> times;
    const auto time = [] { return Time{*rc::gen::resize(100, rc::gen::inRange(0, 20))}; };
    while (times.size() < pipeline.stages) times.push_back({time(), time(), time()});
    for (const PassOrder& order : pipeline.orders(times, time())) {
        RC_ASSERT(order.size() == 3 * pipeline.microbatches);
        std::uint32_t alive = 0;
        for (const PipelinePass& pass : order) {
            alive +=
                std::uint32_t{pass.kind == TaskKind::forward} - std::uint32_t{pass.kind == TaskKind::weight};
            RC_ASSERT(alive <= 2 * pipeline.stages);
        }
    }
}

RC_GTEST_PROP(ATrainingJob, OfAnyShapeEndsAndAccountsForItsTime, ()) {
    const auto from = [](int least, int most) {
        return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
    };
    const std::string schedule = *rc::gen::elementOf(names_in(schedule_names));
    const bool both_ways = schedule == "chimera" || schedule == "dualpipe";
    const int p = both_ways ? 2 * from(1, 3) : from(1, 5);
    const int m = schedule == "interleaved" ? p * from(1, 3)
                                            : (schedule == "dualpipe" ? 2 * (p + from(0, 2)) : from(1, 12));
    const int tp = from(1, 2);
    const int ep = from(1, 2);
    const int dp = ep * from(1, 2);
    std::string layers;
    for (int stage = 0; stage < p; ++stage) layers += fmt::format("{},", from(2, 3));
    const std::string job = fmt::format(
        "kind = 'training'\nmodel = 'mixtral-8x7b'\nsequence = 2\nlayer_time = '{}us'\nschedule = '{}'\npp = "
        "{}\nmicrobatches = {}\ntp = {}\nep = {}\n"
        "dp = {}\nstage_layers = [{}]\njitter = 0.{}\nexpert_skew = {}\niterations = {}\nplacement = "
        "'{}'\noverlap_gradients = {}",
        from(1, 100), schedule, p, m, tp, ep, dp, layers, from(0, 5), from(0, 1), from(1, 2),
        std::array{"tp-ep-dp-pp", "pp-dp-ep-tp", "random"}[from(0, 2)], from(0, 1));
    RC_LOG() << job;
    const Simulation run{star(p * tp * dp, job),
                         {"backend=flow", fmt::format("topology.gpus_per_server={}", from(1, 4))}};
    RC_ASSERT(run["completed"] == 1);
    RC_ASSERT(run["jobs.0.time_s"] >= run["jobs.0.bound_s"]);
    RC_ASSERT(run["jobs.0.split_s.bubble"] >= 0);
    RC_ASSERT(run["jobs.0.bubble_s"] <= run["jobs.0.time_s"] - run["jobs.0.split_s.compute"] / 10);
}

RC_GTEST_PROP(APipelineOnPackets, EndsWhateverItsScheduleAndTimes, ()) {
    const auto from = [](int least, int most) {
        return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
    };
    const int p = 2 * from(1, 3);
    const std::string job = fmt::format(
        "kind = 'training'\nschedule = '{}'\npp = {}\nmicrobatches = {}\nforward = '{}us'\nbackward_input = "
        "'{}us'\nbackward_weight = '{}us'\n"
        "activation = {}\ngradient = {}\njitter = 0.3\niterations = {}",
        *rc::gen::elementOf(names_in(schedule_names)), p, p * from(2, 3), from(0, 20), from(0, 20),
        from(0, 20), from(0, 100'000), from(0, 100'000), from(1, 2));
    RC_LOG() << job;
    const std::vector<std::string> servers{fmt::format("topology.gpus_per_server={}", from(1, 3))};
    const Simulation run{star(2 * p, job), servers};
    RC_ASSERT(run["completed"] == 1);
    RC_ASSERT(run.fingerprint() ==
              Simulation(star(2 * p, job), servers,
                         {.window = 300ns, .threading = fabric::ThreadOptions{3, 0, true}})
                  .fingerprint());
}

}  // namespace
}  // namespace pcclab::test
