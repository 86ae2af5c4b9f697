// A table that packs the entries which have gone out of use, such as the QPs of a NIC that has thousands.
#pragma once

#include <array>
#include <cassert>

#include "state/state.hpp"
#include "support/working_set.hpp"

namespace pcclab {

/// The first entries lie in a plain vector, so a small table costs nothing. The rest lie in pages, which
/// tidy() packs when they are idle, and which the next use unpacks. No value changes by that.
template <class T>
class PackingTable {
public:
    std::uint32_t size() const { return size_; }
    bool empty() const { return size_ == 0; }

    /// The reference lasts until the next push_back() or tidy().
    T& operator[](std::uint32_t index) {
        if (index < plain_entries) [[likely]] {
            return plain_[index];
        }
        return use(index - plain_entries);
    }
    /// Reading leaves a page packed, so this reference lasts only until the table is next read.
    const T& operator[](std::uint32_t index) const {
        if (index < plain_entries) [[likely]] {
            return plain_[index];
        }
        return peek(index - plain_entries);
    }

    T& push_back(T entry) {
        if (size_++ < plain_entries) return plain_.emplace_back(std::move(entry));
        if (!paged_) paged_ = std::make_unique<Paged>();
        if (plain_entries + paged_->pages.size() * page_entries < size_) paged_->pages.emplace_back();
        return (*this)[size_ - 1] = std::move(entry);
    }

    /// Call this at intervals. It packs each page that has been idle for some of them.
    void tidy() {
        if (!paged_) return;
        paged_->peeked = {};
        std::erase_if(paged_->open, [&](std::uint32_t number) {
            Page& page = paged_->pages[number];
            if (page.idle++ < page.patience) return false;
            page.bytes = packed(*page.entries);
            page.bytes.shrink_to_fit();
            page.entries.reset();
            // A page that is used again and again soon stays open.
            page.patience = std::min(4 * page.patience, most_patience);
            return true;
        });
    }

    void list_state(State& state) {
        state(size_, plain_);
        State::require(plain_.size() == std::min(size_, plain_entries));
        if (size_ <= plain_entries) return;
        const std::size_t pages = state.length(paged_ ? paged_->pages.size() : 0);
        State::require(pages == (size_ - plain_entries + page_entries - 1) / page_entries);
        if (state.is_reading()) paged_ = std::make_unique<Paged>(Paged{std::vector<Page>(pages)});
        for (Page& page : paged_->pages) {
            std::string of_open_page = page.entries ? packed(*page.entries) : "";
            state(page.entries ? of_open_page : page.bytes);
        }
    }

private:
    static constexpr std::uint32_t plain_entries = 64;
    static constexpr std::uint32_t page_entries = 16;
    static constexpr std::uint32_t most_patience = 1U << 16;
    using Entries = std::array<T, page_entries>;

    /// A page that has neither entries nor bytes is new.
    struct Page {
        std::unique_ptr<Entries> entries;
        /// These count calls of tidy().
        std::uint32_t idle = 0;
        std::uint32_t patience = 1;
        std::string bytes;
    };
    struct Paged {
        std::vector<Page> pages;
        std::vector<std::uint32_t> open;
        /// This is a copy of the packed page that was read last, with its number.
        std::pair<std::uint32_t, std::unique_ptr<Entries>> peeked;
    };

    [[gnu::noinline]] static std::unique_ptr<Entries> entries_in(const std::string& bytes) {
        auto entries = std::make_unique<Entries>();
        if (!bytes.empty()) unpack(bytes, *entries);
        return entries;
    }

    [[gnu::noinline]] T& use(std::uint32_t place) {
        assert(plain_entries + place < size_ && "the entry must exist");
        Page& page = paged_->pages[place / page_entries];
        if (!page.entries) [[unlikely]] {
            std::string bytes;
            bytes.swap(page.bytes);
            page.entries = entries_in(bytes);
            paged_->open.push_back(place / page_entries);
        }
        page.idle = 0;
        return (*page.entries)[place % page_entries];
    }

    [[gnu::noinline]] const T& peek(std::uint32_t place) const {
        const Page& page = paged_->pages[place / page_entries];
        if (page.entries) return (*page.entries)[place % page_entries];
        auto& [number, entries] = paged_->peeked;
        if (!entries || number != place / page_entries)
            paged_->peeked = {place / page_entries, entries_in(page.bytes)};
        return (*entries)[place % page_entries];
    }

    TrackedVector<T> plain_;
    std::uint32_t size_ = 0;
    std::unique_ptr<Paged> paged_;
};

}  // namespace pcclab
