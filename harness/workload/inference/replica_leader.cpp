#include "workload/inference/replica_leader.hpp"

#include "units/count_of.hpp"

namespace pcclab {

ReplicaLeader::ReplicaLeader(const Messenger& messenger, std::uint32_t index, StageWorker& own_worker)
    : messenger_(messenger),
      plan_(messenger.plan()),
      index_(index),
      replica_(plan_.replicas()[index]),
      own_worker_(own_worker),
      scheduler_(*replica_.pool, plan_.config().load),
      outcome_{.replicas = {{index}}} {}

ServingOutcome ReplicaLeader::outcome() const {
    ServingOutcome outcome = outcome_;
    outcome.kv_peak = scheduler_.peak_use();
    return outcome;
}

void ReplicaLeader::take(const Handover& handover) {
    Sequence& sequence = scheduler_.sequence(handover.record.id);
    sequence.record = handover.record;
    sequence.last_token = sequence.record.first_token;
    sequence.accounted = messenger_.now();
    sequence.record.kv_transfer = sequence.accounted - sequence.last_token;
    outcome_.kv_waits.messages_s += to_seconds(plan_.config().message_delay);
    outcome_.kv_waits.seconds += to_seconds(sequence.record.kv_transfer);
    scheduler_.begin_decoding(sequence);
}

/// Each stage reports its steps in order, and a step ends when all stages have.
void ReplicaLeader::take(StageReport report) {
    const auto lacks_it = [&](const Step& step) {
        return std::ranges::count(step.reports, report.stage, &StageReport::stage) == 0;
    };
    std::vector<StageReport>& reports = std::ranges::find_if(steps_, lacks_it)->reports;
    const auto place = std::ranges::lower_bound(reports, report.stage, {}, &StageReport::stage);
    reports.insert(place, std::move(report));
    if (steps_.front().reports.size() != replica_.pool->pp) return;
    end_step(steps_.front());
    steps_.pop_front();
}

void ReplicaLeader::take(const KvSent& sent) {
    Sequence& sequence = scheduler_.sequence(sent.request);
    sequence.record.kv_bytes += sent.bytes;
    sequence.last_write = std::max(sequence.last_write, sent.last_write);
    --sequence.senders;
    hand_over_if_ready(sequence);
}

void ReplicaLeader::reserve_memory() {
    while (const Sequence* sequence = scheduler_.reserve()) {
        messenger_.send(plan_.replicas()[sequence->record.prefill_replica].leader(),
                        Assignment{sequence->request, sequence->record,
                                   KvTarget{index_, sequence->group, sequence->computed}});
    }
}

void ReplicaLeader::schedule() {
    const bool is_first_stage_free =
        steps_.empty() || (!steps_.back().reports.empty() && steps_.back().reports[0].stage == 0);
    std::vector<BatchScheduler::Entry> batch;
    if (is_first_stage_free && steps_.size() < replica_.pool->pp) batch = scheduler_.form_batch();
    reserve_memory();
    if (batch.empty()) return;
    StepPlan plan = plan_step(steps_.emplace_back(Step{std::move(batch), messenger_.now()}));
    // The workers of a stage begin together, so the leader's own waits for a message too if there are others.
    const bool is_alone = replica_.workers[0].end_place == replica_.pool->width();
    for (const Replica::Worker& worker : std::span{replica_.workers}.subspan(is_alone ? 1 : 0))
        messenger_.send(replica_.host(worker), plan);
    if (is_alone) own_worker_.add(std::move(plan));
}

StepPlan ReplicaLeader::plan_step(Step& step) {
    const TransformerModel& model = plan_.config().model;
    StepPlan plan{std::vector<GroupLoad>(replica_.pool->groups())};
    for (const BatchScheduler::Entry& entry : step.batch) {
        Sequence& sequence = *entry.sequence;
        sequence.record.first_step = std::min(sequence.record.first_step, step.start);
        for (GroupLoad* load : {&plan.loads[sequence.group], &step.total})
            load->add(model, entry.from, entry.until - entry.from, entry.is_prefill);
        if (const std::optional<KvPart> part = part_to_send(entry)) plan.parts.push_back(*part);
    }
    plan.times = plan_.times_of(replica_, plan.loads);
    step.activation =
        plan_.activation_size(*replica_.pool, std::ranges::max(plan.loads, {}, &GroupLoad::tokens).tokens());
    return plan;
}

/// What the prefill found in its own cache, and the target lacks, goes with the first part.
std::optional<KvPart> ReplicaLeader::part_to_send(const BatchScheduler::Entry& entry) {
    constexpr std::uint32_t least_by_layer = 512;
    Sequence& sequence = *entry.sequence;
    if (!sequence.target) return std::nullopt;
    const std::uint32_t prompt = sequence.request.prompt;
    const KvTransfer method = plan_.config().kv_transfer;
    const bool goes_by_layer =
        method == KvTransfer::layers || (method == KvTransfer::automatic && prompt >= least_by_layer);
    const std::int64_t from = std::max(sequence.given, sequence.target->cached);
    if (entry.until != prompt && (!goes_by_layer || entry.until <= from)) return std::nullopt;
    sequence.given = entry.until;
    if (entry.until == prompt) {
        sequence.senders = static_cast<std::uint32_t>(
            std::ranges::count_if(replica_.workers, [&](const Replica::Worker& worker) {
                return KvSender::has_part_in(replica_, worker, sequence.group);
            }));
    }
    return KvPart{sequence.record.id, sequence.group, *sequence.target, from,
                  entry.until,        prompt,         goes_by_layer};
}

Time ReplicaLeader::account_for_waits(const Step& step, double requests) {
    Time total{};
    for (const StageReport& report : step.reports) {
        for (const StageReport::Wait& wait : report.waits) {
            ServingOutcome::CollectiveWait& sum = outcome_.collective_waits[wait.collective];
            sum = {sum.runs + requests * wait.runs, sum.seconds + requests * to_seconds(wait.time)};
            total += wait.time;
        }
        if (report.stage == 0) continue;
        const Time wait =
            std::max(Time{}, report.began - std::max(report.ready, step.reports[report.stage - 1].ended));
        outcome_.pipeline_waits.bytes += requests * count_of(step.activation);
        outcome_.pipeline_waits.seconds += requests * to_seconds(wait);
        total += wait;
    }
    return total;
}

/// In a pipeline, the chunks of one prompt overlap. A request is charged only for the part of each step that
/// its last step did not cover.
void ReplicaLeader::end_step(const Step& step) {
    constexpr std::size_t most_listed = 20'000;
    const Time now = messenger_.now();
    const auto share_of = [&](const BatchScheduler::Entry& entry) {
        const Time accounted = entry.sequence->accounted;
        return accounted <= step.start ? 1 : to_seconds(now - accounted) / to_seconds(now - step.start);
    };
    double requests = 0;
    for (const BatchScheduler::Entry& entry : step.batch) requests += share_of(entry);
    const Time exchange = account_for_waits(step, requests);
    Time compute{};
    for (const StageReport& report : step.reports) compute += report.compute;
    for (const BatchScheduler::Entry& entry : step.batch) {
        const double share = share_of(entry);
        Sequence& sequence = *entry.sequence;
        sequence.record.compute += Time{std::llround(share * count_of(compute))};
        sequence.record.exchange += Time{std::llround(share * count_of(exchange))};
        sequence.accounted = now;
        if (scheduler_.complete(entry)) add_token(sequence);
    }
    ServingOutcome::ReplicaLog& log = outcome_.replicas[0];
    if (++log.steps * plan_.replicas().size() <= most_listed)
        log.first_steps.push_back({step.start, now, step.total.prefilled, step.total.decoded});
}

void ReplicaLeader::add_token(Sequence& sequence) {
    RequestRecord& record = sequence.record;
    const Time now = messenger_.now();
    const Time gap = now - std::exchange(sequence.last_token, now);
    if (record.generated == 1) {
        record.first_token = now;
    } else {
        record.longest_gap = std::max(record.longest_gap, gap);
        outcome_.gaps.add(gap);
        outcome_.gaps_s += to_seconds(gap);
    }
    const bool is_last = record.generated == record.output;
    if (is_last) record.finish = now;
    if (is_last || record.generated == 1) messenger_.send(plan_.router(), RequestProgress{record});
    if (is_last || sequence.target) scheduler_.retire(sequence);
    if (is_last) return scheduler_.remove(sequence);
    if (sequence.target) hand_over_if_ready(sequence);
}

void ReplicaLeader::hand_over_if_ready(Sequence& sequence) {
    if (sequence.senders != 0 || sequence.record.generated == 0) return;
    outcome_.kv_waits.bytes += count_of(sequence.last_write);
    messenger_.send(plan_.replicas()[sequence.target->replica].leader(), Handover{sequence.record});
    scheduler_.remove(sequence);
}

}  // namespace pcclab
