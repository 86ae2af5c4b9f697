#include "backend/hybrid/drawn_usage.hpp"

#include "backend/hybrid/leaders.hpp"

namespace pcclab {
namespace {

Neighbours neighbours_of(const ActivityRun& run) {
    const Collective& own = *run.activity.collective;
    const auto is_like = [&](const Activity* other) {
        return other->job == own.job && other->collective->operation == own.operation;
    };
    if (run.met.empty()) return no_neighbours;
    return std::ranges::all_of(run.met, is_like) ? like_neighbours : other_neighbours;
}

/// Until there is a sample among such neighbours, the nearest case stands in.
std::array<Neighbours, neighbour_cases> nearest_to(Neighbours neighbours) {
    if (neighbours == no_neighbours) return {no_neighbours, like_neighbours, other_neighbours};
    if (neighbours == like_neighbours) return {like_neighbours, no_neighbours, other_neighbours};
    return {other_neighbours, like_neighbours, no_neighbours};
}

}  // namespace

void DrawnUsage::add_sample(const ActivityRun& run, const Usage& usage, double payload, Time age) {
    const Neighbours neighbours = neighbours_of(run);
    MeanUsage& own = run.activity.books[neighbours].usage;
    own.add(usage, payload, to_seconds(age));
    RepeatKind* const kind = run.activity.learner->kind();
    if (kind == nullptr) return;
    RepeatKind::SharedUsage& shared = kind->usages[neighbours];
    if (2 * own.credit() < shared.most_credit) return;
    shared.usage.add(usage, payload, to_seconds(age));
    shared.most_credit = std::max(shared.most_credit, own.credit());
    if (shared.usage.samples > 1) return;
    std::erase_if(without_usage_, [&](const auto& waiting) {
        UsageBook& book = waiting.first->books[waiting.second];
        update_account(*waiting.first, waiting.second, book);
        return !book.account->per_byte.servers.empty();
    });
}

/// The links of like collectives are matched in their order. After a fault, the old usage serves until there
/// is a new one.
void DrawnUsage::update_account(const Activity& activity, Neighbours neighbours, UsageBook& book) {
    static const RepeatKind::SharedUsage nothing_shared;
    const Activity& sampled = Leaders::source_of_usage(activity);
    const RepeatKind* kind = activity.learner && &sampled == &activity ? activity.learner->kind() : nullptr;
    for (const Neighbours nearest : nearest_to(neighbours)) {
        const MeanUsage& own = sampled.books[nearest].usage;
        const RepeatKind::SharedUsage& shared = kind != nullptr ? kind->usages[nearest] : nothing_shared;
        if (own.samples + shared.usage.samples == 0) continue;
        const UsageBook::Source source{&sampled, nearest, own.samples, shared.usage.samples};
        if (std::exchange(book.source, source) == source) return;
        SkipLedger::Account& account = *book.account;
        const LinkUse& use = *activity.use;
        ledger_.settle(account);
        account.use = activity.use;
        const bool is_shared = 2 * own.credit() < shared.most_credit;
        account.per_byte = is_shared ? shared.usage.per_byte : own.per_byte;
        if (!is_shared && &sampled == &activity) return;
        account.per_byte.links.resize(use.links.size(), CountRow(Usage::first_tick));
        for (std::size_t link = 0; link < use.links.size(); ++link)
            account.per_byte.links[link][Usage::sent] = use.links[link].bytes / use.payload;
        return;
    }
}

/// A run may have been shown in another book before it met more neighbours.
UsageBook& DrawnUsage::book_for(ActivityRun& run) {
    Activity& activity = run.activity;
    for (const UsageBook& other : activity.books) {
        if (other.account != nullptr) other.account->payload = other.drawn_payload;
    }
    const Neighbours neighbours = neighbours_of(run);
    UsageBook& book = activity.books[neighbours];
    const bool is_new = book.account == nullptr;
    if (is_new) book.account = ledger_.open_for_repeats(activity.job, activity.use);
    update_account(activity, neighbours, book);
    if (is_new && !book.source) without_usage_.emplace_back(&activity, neighbours);
    return book;
}

void DrawnUsage::book(ActivityRun& run, double part, Time end) {
    if (part <= run.booked_part) return;
    UsageBook& book = book_for(run);
    book.drawn_payload += (part - std::exchange(run.booked_part, part)) * run.activity.use->payload;
    book.account->payload = book.drawn_payload;
    book.account->last = end;
}

void DrawnUsage::show(ActivityRun& run, double part, Time now) {
    const UsageBook& book = book_for(run);
    book.account->payload +=
        std::clamp(part - run.booked_part, 0.0, 1 - run.booked_part) * run.activity.use->payload;
    book.account->last = now;
}

void DrawnUsage::forget(Activity& activity) {
    for (UsageBook& book : activity.books) {
        if (book.account != nullptr) ledger_.settle(*book.account);
        book.usage = {};
        book.source.reset();
    }
}

}  // namespace pcclab
