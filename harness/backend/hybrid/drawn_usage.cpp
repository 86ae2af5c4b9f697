#include "backend/hybrid/drawn_usage.hpp"

#include "backend/hybrid/leaders.hpp"
#include "backend/hybrid/pooled_usage.hpp"

namespace pcclab {
namespace {

UsageCase neighbours_of(const ActivityRun& run) {
    const Collective& own = *run.activity.collective;
    const auto is_like = [&](const Activity* other) {
        return other->job == own.job && other->collective->operation == own.operation;
    };
    if (run.met.empty()) return no_neighbours;
    return std::ranges::all_of(run.met, is_like) ? like_neighbours : other_neighbours;
}

/// Until there is a sample of a run's own case, the nearest stands in.
std::array<UsageCase, usage_cases> nearest_to(UsageCase neighbours, bool is_first) {
    std::array cases{other_neighbours, like_neighbours, no_neighbours, fresh_firmware};
    if (neighbours == no_neighbours)
        cases = {no_neighbours, like_neighbours, other_neighbours, fresh_firmware};
    if (neighbours == like_neighbours)
        cases = {like_neighbours, no_neighbours, other_neighbours, fresh_firmware};
    if (is_first) std::rotate(cases.begin(), cases.end() - 1, cases.end());
    return cases;
}

/// A large job has too many accounts to take up each sample at once. So they do that when their payload has
/// grown a little, and take up the overloads alone when it has doubled.
bool is_outdated(const UsageBook::Source& taken, const UsageBook::Source& now) {
    constexpr double a_little = 1.1;
    return taken.sampled != now.sampled || taken.of_case != now.of_case ||
           now.payload >= taken.payload * (taken.samples == now.samples ? 2 : a_little);
}

}  // namespace

void DrawnUsage::add_sample(const ActivityRun& run, const Usage& usage, bool is_warm, Time age) {
    const UsageCase its_case = is_warm ? neighbours_of(run) : fresh_firmware;
    const LinkUse& use = *run.activity.use;
    MeanUsage& own = run.activity.usages[its_case];
    own.add(usage, use.payload, to_seconds(age));
    RepeatKind* const kind = run.activity.learner->kind();
    if (kind == nullptr) return;
    RepeatKind::SharedUsage& shared = kind->usages[its_case];
    if (2 * own.credit() < shared.most_credit) return;
    shared.usage.add(pool_links(usage, use), use.payload, to_seconds(age));
    shared.most_credit = std::max(shared.most_credit, own.credit());
    if (shared.usage.samples > 1) return;
    std::erase_if(without_usage_, [&](const auto& waiting) {
        const auto [activity, neighbours] = waiting;
        UsageBook& book = activity->books[neighbours];
        if (!book.overloads.empty())
            update_account(*activity, nearest_to(neighbours, activity->ended <= 1), book,
                           book.account->payload);
        return book.source.has_value();
    });
}

/// After a fault, the old usage serves until there is a new one.
void DrawnUsage::update_account(const Activity& activity, std::span<const UsageCase> cases, UsageBook& book,
                                double payload) {
    static const RepeatKind::SharedUsage nothing_shared;
    const Activity& sampled = Leaders::source_of_usage(activity);
    const RepeatKind* kind = activity.learner && &sampled == &activity ? activity.learner->kind() : nullptr;
    const LinkUse& use = *activity.use;
    for (const UsageCase nearest : cases) {
        const MeanUsage& own = sampled.usages[nearest];
        const RepeatKind::SharedUsage& shared = kind != nullptr ? kind->usages[nearest] : nothing_shared;
        if (own.samples + shared.usage.samples == 0) continue;
        const UsageBook::Source source{&sampled, nearest, own.samples + shared.usage.samples,
                                       std::max(payload, use.payload / 16)};
        if (book.source && !is_outdated(*book.source, source)) return;
        book.source = source;
        SkipLedger::Account& account = *book.account;
        ledger_.settle(account);
        account.use = activity.use;
        if (2 * own.credit() < shared.most_credit) {
            account.per_byte = spread_over_links(shared.usage.per_byte, use, book.overloads);
        } else if (&sampled != &activity) {
            account.per_byte = spread_over_links(pool_links(own.per_byte, *sampled.use), use, book.overloads);
        } else {
            account.per_byte = own.per_byte;
        }
        return;
    }
}

/// A run may have been shown in another book before it met more neighbours. Its overloads have this `weight`
/// in the book's.
UsageBook& DrawnUsage::book_for(ActivityRun& run, double payload, double weight, Time now) {
    Activity& activity = run.activity;
    for (const UsageBook& other : activity.books) {
        if (other.account != nullptr) other.account->payload = other.drawn_payload;
    }
    const UsageCase neighbours = neighbours_of(run);
    UsageBook& book = activity.books[neighbours];
    const bool is_new = book.account == nullptr;
    if (is_new) book.account = ledger_.open_for_repeats(activity.job, activity.use);
    const double total = book.drawn_payload + payload;
    weight =
        book.overloads.empty() || book.drawn_payload == 0 ? 1 : weight * std::min(1.0, 2 * payload / total);
    book.overloads.resize(activity.use->links.size());
    for (std::size_t link = 0; weight > 0 && link < book.overloads.size(); ++link) {
        float& mean = book.overloads[link];
        mean += static_cast<float>(weight * (sharing_.overload_of(run, link, now) - mean));
    }
    update_account(activity, nearest_to(neighbours, run.is_first), book, total);
    if (is_new && !book.source) without_usage_.emplace_back(&activity, neighbours);
    return book;
}

void DrawnUsage::book(ActivityRun& run, double part, Time end) {
    if (part <= run.booked_part) return;
    const double payload = (part - std::exchange(run.booked_part, part)) * run.activity.use->payload;
    UsageBook& book = book_for(run, payload, 1, end);
    book.drawn_payload += payload;
    book.account->payload = book.drawn_payload;
    book.account->last = end;
}

void DrawnUsage::show(ActivityRun& run, double part, Time now) {
    const double payload =
        std::clamp(part - run.booked_part, 0.0, 1 - run.booked_part) * run.activity.use->payload;
    const UsageBook& book = book_for(run, payload, 0, now);
    book.account->payload += payload;
    book.account->last = now;
}

void DrawnUsage::forget(Activity& activity) {
    activity.usages = {};
    for (UsageBook& book : activity.books) {
        if (book.account != nullptr) ledger_.settle(*book.account);
        book.source.reset();
        book.overloads.clear();
    }
}

}  // namespace pcclab
