// The keys of a training job. Its steps come from a SimAI workload, from a model's shape, or from plain
// times.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "formats/simai/simai_workload.hpp"
#include "scenario/jobs/exchange_job.hpp"
#include "scenario/jobs/model_keys.hpp"
#include "scenario/jobs/program_keys.hpp"
#include "scenario/jobs/training_job.hpp"
#include "support/text.hpp"
#include "workload/training/training_program.hpp"

namespace pcclab {
namespace {

constexpr Range<std::uint32_t> layer_counts{1, 10'000};

class TrainingReader {
public:
    explicit TrainingReader(JobKeys& job) : job_(job), keys_(job.keys), origin_(keys_.origin()) {}

    std::unique_ptr<Job> read() {
        if (int{keys_.has("workload")} + int{keys_.has("model")} + int{keys_.has("forward")} != 1) {
            keys_.fail("", "needs one source for its steps",
                       R"(give one of workload = "a SimAI file", model = "llama-7b", and forward = "10ms")");
        }
        keys_.choice("pp_mode", training_.formula.is_result, {{false, "fine"}, {true, "formula"}});
        if (keys_.has("forward")) {
            read_plain_times();
        } else {
            read_lines();
        }
        take_hosts(job_, training_.plan.gpus, origin_);
        check_size();
        deal_layers();
        read_formula();
        read_placement();
        read_unevenness();
        place_exchange();
        add_warnings(job_, keys_.has("workload") ? origin_.source : job_.header.name, remarks_);
        Program program = begin_program(job_, keys_.get("iterations", 1U, iteration_counts));
        program.jitter = keys_.get("jitter", 0.0, {0, 1});
        auto made =
            std::make_unique<TrainingJob>(job_.header, std::move(program), job_.hosts, std::move(training_));
        check_program(job_, made->program());
        return made;
    }

private:
    std::uint32_t available() const { return static_cast<std::uint32_t>(job_.hosts.size()); }

    void read_stage_layers(const std::vector<std::uint32_t>& from_file, std::uint32_t each) {
        const std::uint32_t stages = training_.plan.pp;
        std::vector<std::uint32_t>& layers = training_.stage_layers;
        layers = keys_.find_numbers("stage_layers", layer_counts)
                     .value_or(from_file.empty() ? std::vector(stages, each) : from_file);
        if (layers.size() != stages) {
            throw InputError(keys_.has("stage_layers") ? keys_.origin("stage_layers") : origin_,
                             fmt::format("stage_layers has {} for {}", counted(layers.size(), "count"),
                                         counted(stages, "stage")),
                             "give one for each");
        }
    }

    /// A stage of the mean size takes the given times. Each layer is cut into as many as there are chunks.
    void read_plain_times() {
        constexpr Range<Time> times{Time{}, 1000s};
        const Time forward = *keys_.find("forward", times);
        const std::array whole{forward, keys_.get("backward_input", forward, times),
                               keys_.get("backward_weight", forward, times)};
        training_.activation = keys_.get("activation", Bytes{}, {Bytes{}, largest_transfer});
        const Bytes gradient = keys_.get("gradient", Bytes{}, {Bytes{}, largest_transfer});
        training_.plan = read_plan(keys_, {}, available(), origin_);
        Pipeline& pipeline =
            training_.pipeline = {.stages = training_.plan.pp, .microbatches = 2 * training_.plan.pp};
        read_pipeline(keys_, pipeline, std::nullopt, 0, origin_, remarks_);
        read_stage_layers({}, 1);
        for (std::uint32_t& layers : training_.stage_layers) layers *= pipeline.chunks;
        const double mean =
            std::accumulate(training_.stage_layers.begin(), training_.stage_layers.end(), 0.0) /
            pipeline.stages;

        WorkloadLine layer{"layer"};
        for (std::size_t column = 0; column < whole.size(); ++column)
            layer.columns[column].compute = from_seconds(to_seconds(whole[column]) / mean);
        WorkloadLine reduction{"gradients"};
        reduction.columns[WorkloadLine::weight_gradient] = {
            {},
            Operation::allreduce,
            Parallelism::dp,
            Bytes{std::llround(std::ceil(gradient.bits() / 8 / mean))}};
        training_.layout = {{reduction}, {layer}, {}, {0, 1}};
        training_.formula.virtual_stages = pipeline.chunks;
        keys_.update("overlap_gradients", training_.overlap_gradients = true);
        read_recomputation(Recompute::none);
        remark_on_plan({}, Bytes{});
    }

    TrainingWorkload read_workload() {
        if (keys_.has("model")) {
            TrainingWorkload workload = read_model_workload(keys_, job_.scenario, available()).workload;
            training_.plan = workload.plan;
            job_.scenario.notes.push_back(fmt::format("{}: its compute times are {}", job_.header.name,
                                                      describe_compute_source(workload.compute_source)));
            return workload;
        }
        origin_ = {input_file(keys_, "workload", job_.scenario), 1};
        TrainingWorkload workload = read_simai_workload(origin_.source);
        training_.plan = read_plan(keys_, workload.plan, available(), origin_);
        if (training_.plan.tp != workload.plan.tp || training_.plan.ep != workload.plan.ep) {
            workload.remarks.push_back(
                fmt::format("its sizes and times are for TP {} and EP {}, and stay as they are in groups of "
                            "TP {} and EP {}",
                            workload.plan.tp, workload.plan.ep, training_.plan.tp, training_.plan.ep));
        }
        if (workload.has_placeholder_times()) {
            workload.remarks.emplace_back(
                "its compute times are the 1 ns placeholder, so the run shows communication alone");
        }
        return workload;
    }

    void read_lines() {
        TrainingWorkload workload = read_workload();
        const std::uint32_t stages = training_.plan.pp;
        const std::optional<LayerLayout> cut = LayerLayout::cut(workload);
        const auto has_any = [&](std::initializer_list<const char*> names) {
            return std::ranges::any_of(names, [&](const char* key) { return keys_.has(key); });
        };
        const bool reshaped = has_any({"microbatches", "layers", "stage_layers", "schedule", "chunks"}) ||
                              workload.schedule || workload.chunks > 1 || !workload.stage_layers.empty();
        remarks_ = std::move(workload.remarks);
        read_recomputation(workload.recompute);
        deepep_ = std::move(workload.deepep);
        training_.formula.virtual_stages = std::max(1U, workload.layers_per_stage);
        training_.formula.microbatches = std::max(1U, workload.microbatches);
        training_.activation = keys_.get("activation", workload.activation, {Bytes{}, largest_transfer});
        training_.layout = cut.value_or(LayerLayout::flat(workload));

        if (!cut && !reshaped) {
            if (stages > 1 || workload.microbatches != 0) {
                remarks_.push_back(
                    std::string{
                        "its lines are not one block for each micro-batch, so they run as one flat list"} +
                    (stages > 1 ? ", on one stage and with no pipeline traffic" : ""));
            }
            if (workload.overlap_gradients)
                remarks_.emplace_back("overlap_gradients has no effect on a flat list");
            training_.stage_layers = {1};
        } else {
            if (!cut)
                remarks_.emplace_back(
                    "its lines are not one block for each micro-batch, so all of them are taken for one "
                    "micro-batch of one stage");
            if (stages > 1 && training_.activation == Bytes{})
                remarks_.emplace_back(
                    "it has no pp_comm, so the stages pass each other one byte; set `activation`");
            training_.pipeline = {.stages = stages, .microbatches = training_.layout.microbatches};
            // A model's remarks have the one on its chunks already.
            std::vector<std::string> repeated;
            read_pipeline(keys_, training_.pipeline, workload.schedule, workload.chunks, origin_,
                          keys_.has("model") ? repeated : remarks_);
            read_stage_layers(
                stages == workload.plan.pp ? workload.stage_layers : std::vector<std::uint32_t>{},
                training_.layout.layers());
            cut_layers();
            training_.layer_kinds = std::move(workload.layer_kinds);
            keys_.update("overlap_gradients", training_.overlap_gradients = workload.overlap_gradients);
        }
        remark_on_plan(workload.plan, workload.activation);
    }

    /// Selective recomputation is in the lines' times, which only a model's are made with.
    void read_recomputation(Recompute of_lines) {
        training_.recompute = read_recompute(keys_, of_lines);
        if ((training_.recompute == Recompute::selective) != (of_lines == Recompute::selective)) {
            keys_.fail("recompute", "cannot be changed to or from selective without the model",
                       "give the job a model, or generate its workload again");
        }
    }

    void place_exchange() {
        if (!deepep_) return;
        check_exchange(keys_, *deepep_, training_.plan.ep);
        deepep_->popularity = training_.expert_shares;
        deepep_->seed = job_.random.next();
        training_.deepep = std::make_shared<const ExpertExchange>(std::move(*deepep_));
    }

    bool exchanges_tokens() const {
        return std::ranges::any_of(training_.layout.block, [](const WorkloadLine& line) {
            return std::ranges::count(line.columns, Parallelism::ep, &WorkloadLine::Column::group) != 0 ||
                   upper_case(line.name).find("MOELAYER") != std::string::npos;
        });
    }

    /// Reports the keys that differ from the source's own values to no effect. A sweep may pass through them.
    void remark_on_plan(const ParallelPlan& own_plan, Bytes own_activation) {
        if (training_.plan.pp == 1 && training_.activation != own_activation)
            remarks_.emplace_back("activation has no effect, since there is one stage");
        if (training_.plan.ep != own_plan.ep && !exchanges_tokens())
            remarks_.emplace_back("ep only numbers the ranks, since there are no expert layers");
    }

    void cut_layers() {
        whole_stages_ = training_.stage_layers;
        if (const auto most = keys_.find("layers", layer_counts)) {
            for (std::uint32_t& layers : training_.stage_layers) layers = std::min(layers, *most);
        }
        if (keys_.has("layers") || keys_.has("stage_layers"))
            training_.formula.virtual_stages = std::ranges::max(training_.stage_layers);
        check_chunks(keys_, std::ranges::min(training_.stage_layers), training_.pipeline.chunks, origin_);
    }

    void deal_layers() {
        if (!training_.layer_kinds) return;
        const LayerKinds& kinds = *training_.layer_kinds;
        training_.stage_kinds =
            kinds.deal(whole_stages_, training_.pipeline.chunks, std::ranges::max(training_.stage_layers));
        const std::uint64_t total =
            std::accumulate(whole_stages_.begin(), whole_stages_.end(), std::uint64_t{0});
        if (total != kinds.model.size())
            remarks_.push_back(fmt::format("its stages have {}, and its model has {}",
                                           counted(total, "layer"), kinds.model.size()));
    }

    void check_size() const {
        constexpr double most = 4e6;
        const Pipeline& pipeline = training_.pipeline;
        const double lines =
            std::accumulate(training_.stage_layers.begin(), training_.stage_layers.end(), 0.0) *
            static_cast<double>(training_.layout.block.size()) / training_.layout.layers();
        if (std::max({1.0 * pipeline.stages * pipeline.microbatches * pipeline.chunks,
                      static_cast<double>(training_.rows()), lines}) > most) {
            keys_.fail("", fmt::format("has over {:.0f} passes or lines", most),
                       "use fewer micro-batches, layers or chunks");
        }
        // A stage's gradients grow with its layers, and their size must still fit in 63 bits.
        const double layers = std::ranges::max(training_.stage_layers);
        for (const auto* part : {&training_.layout.prologue, &training_.layout.epilogue}) {
            double bytes = 0;
            for (const WorkloadLine& line : *part)
                bytes += line.columns[WorkloadLine::weight_gradient].size.bits() / 8;
            if (bytes * layers > 1e18)
                keys_.fail("", "has too many gradients on one stage", "use fewer layers, or smaller sizes");
        }
    }

    void read_formula() {
        PipelineFormula& formula = training_.formula;
        Section overlap = keys_.table("overlap");
        for (const Parallelism kind : simai_classes)
            overlap.update(name_of(kind), formula.overlap[kind], {0, 1});
        overlap.finish();
        formula.stages = training_.plan.pp;
        formula.microbatches = training_.pipeline.microbatches > 1 || keys_.has("microbatches")
                                   ? training_.pipeline.microbatches
                                   : formula.microbatches;
        const Scenario& scenario = job_.scenario;
        Rate rate = scenario.wiring->endpoints() == 0 ? scenario.topology().nvlink.rate
                                                      : scenario.wiring->link(0).rate;
        if (scenario.bus_bandwidths)
            rate = scenario.bus_bandwidths->find(Parallelism::pp, Operation::send).value_or(rate);
        check_time(keys_, training_.activation.bits() / static_cast<double>(rate.bps()) *
                              training_.pipeline.microbatches);
        formula.send = rate.time_for(training_.activation);
        if (!formula.is_result) return;
        if (training_.pipeline.schedule != Schedule::one_f_one_b) {
            remarks_.push_back(
                fmt::format("its {} schedule has no effect, since SimAI's formula stands for the pipeline",
                            name_of(training_.pipeline.schedule)));
        }
        training_.pipeline = {.microbatches = training_.pipeline.microbatches};
        training_.stage_layers = {std::ranges::max(training_.stage_layers)};
        if (!training_.layer_kinds) return;
        training_.stage_kinds = {training_.layer_kinds->largest(training_.stage_kinds)};
        training_.stage_layers = {static_cast<std::uint32_t>(training_.stage_kinds[0].size())};
    }

    /// Reads an order such as "tp-ep-dp-pp", or "random" for Megatron's order on shuffled servers.
    void read_placement() {
        const std::string placement = keys_.get<std::string>("placement", "tp-ep-dp-pp");
        if (placement == "random") {
            const Communicator all{0, 0, job_.hosts, job_.scenario.topology(), {}};
            std::vector<std::vector<HostId>> servers = all.servers();
            job_.random.shuffle(servers);
            job_.hosts.clear();
            for (const std::vector<HostId>& gpus : servers)
                job_.hosts.insert(job_.hosts.end(), gpus.begin(), gpus.end());
            return;
        }
        std::vector<std::string> names = split(placement, '-');
        if (names.size() == 3) names.insert(std::ranges::find(names, "dp"), "ep");
        for (const Parallelism kind : simai_classes) {
            const auto found = std::ranges::find(names, name_of(kind));
            if (found == names.end() || names.size() != simai_classes.size()) {
                keys_.fail(
                    "placement", "is " + in_quotes(placement),
                    R"(write "random", or tp, ep, dp and pp from the fastest to the slowest, as in "tp-pp-ep-dp")");
            }
            training_.order[static_cast<std::size_t>(found - names.begin())] = kind;
        }
        if (training_.plan.is_folded() && training_.plan.pp > 1 && names.front() != "pp" &&
            names.back() != "pp") {
            keys_.fail("placement", "would put a rank's experts in another stage than its attention",
                       "put pp last or first, since there is cp or expert_tp");
        }
    }

    void read_unevenness() {
        training_.expert_shares = read_skew(job_, "expert_skew", training_.plan.ep);
        if (!training_.expert_shares.empty() && !exchanges_tokens())
            keys_.fail("expert_skew", "has no effect, since there are no expert layers", "remove it");
        const auto slow = keys_.find_numbers("slow_ranks", {0, training_.plan.gpus - 1});
        if (!slow && keys_.has("slowdown"))
            keys_.fail("slowdown", "applies to no rank", "add slow_ranks = [0], or the like");
        if (!slow) return;
        const double slowdown = keys_.get("slowdown", 1.5, {0.01, 100});
        training_.slowdowns.assign(training_.plan.gpus, 1);
        for (const std::uint32_t rank : *slow) {
            if (stage_of(training_, rank) >= training_.pipeline.stages) {
                keys_.fail("slow_ranks", fmt::format("has rank {}, whose stage is not simulated", rank),
                           "name ranks of the first stage, or simulate the pipeline");
            }
            training_.slowdowns[rank] = slowdown;
        }
    }

    JobKeys& job_;
    Section& keys_;
    /// Errors point here for a value that no key gave.
    Origin origin_;
    TrainingConfig training_;
    /// The layers of each stage, before `layers` cuts them down.
    std::vector<std::uint32_t> whole_stages_;
    std::optional<ExpertExchange> deepep_;
    std::vector<std::string> remarks_;
};

}  // namespace

std::unique_ptr<Job> read_training(JobKeys& job) {
    return TrainingReader{job}.read();
}

}  // namespace pcclab
