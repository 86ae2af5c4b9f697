#include "formats/traces/pytorch/pickle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <deque>
#include <utility>

#include "support/error.hpp"
#include "support/named.hpp"
#include "support/text.hpp"
#include "system/input_stream.hpp"

namespace pcclab {
namespace {

constexpr Bytes largest_pickle = 1024_MiB;
constexpr std::size_t most_values = 30'000'000;
constexpr std::size_t deepest = 64;
/// A value may be referred to many times, so a small pickle can stand for a vast one. A flight record comes
/// to about four times its size.
constexpr std::size_t most_expansion = 32;

/// The opcodes that make plain data, as Python's pickletools names them.
enum class Opcode : std::uint8_t {
    mark = '(',
    empty_tuple = ')',
    stop = '.',
    pop = '0',
    pop_mark = '1',
    dup = '2',
    binbytes = 'B',
    short_binbytes = 'C',
    binfloat = 'G',
    binint = 'J',
    binint1 = 'K',
    binint2 = 'M',
    none = 'N',
    binstring = 'T',
    short_binstring = 'U',
    binunicode = 'X',
    empty_list = ']',
    append = 'a',
    appends = 'e',
    binget = 'h',
    long_binget = 'j',
    binput = 'q',
    long_binput = 'r',
    setitem = 's',
    tuple = 't',
    setitems = 'u',
    empty_dict = '}',
    proto = 0x80,
    tuple1 = 0x85,
    tuple2 = 0x86,
    tuple3 = 0x87,
    newtrue = 0x88,
    newfalse = 0x89,
    long1 = 0x8a,
    short_binunicode = 0x8c,
    binunicode8 = 0x8d,
    binbytes8 = 0x8e,
    empty_set = 0x8f,
    additems = 0x90,
    frozenset = 0x91,
    memoize = 0x94,
    frame = 0x95,
    bytearray8 = 0x96,
};

/// The opcodes that name a class, call something or refer to an object outside the file.
constexpr auto code_opcodes = std::to_array<Named<std::uint8_t>>({
    {'c', "GLOBAL"},
    {0x93, "STACK_GLOBAL"},
    {'R', "REDUCE"},
    {'b', "BUILD"},
    {'i', "INST"},
    {'o', "OBJ"},
    {0x81, "NEWOBJ"},
    {0x92, "NEWOBJ_EX"},
    {0x82, "EXT1"},
    {0x83, "EXT2"},
    {0x84, "EXT4"},
    {'P', "PERSID"},
    {'Q', "BINPERSID"},
    {0x97, "NEXT_BUFFER"},
    {0x98, "READONLY_BUFFER"},
});

/// A reference to a list or a dict copies only this, and never the items.
struct PickleValue {
    enum class Kind : std::uint8_t { missing, none, boolean, integer, real, text, list, dict };

    bool is_container() const { return kind == Kind::list || kind == Kind::dict; }

    Kind kind = Kind::missing;
    std::uint32_t text_size = 0;
    /// The bits of a number, the offset of a text in the file, or the index of a container.
    std::uint64_t bits = 0;
};

class PickleReader {
public:
    explicit PickleReader(const fs::path& path) : path_(path) {
        ByteStream stream{path, largest_pickle};
        for (std::string_view block; !(block = stream.next()).empty();) bytes_ += block;
        for (Opcode opcode{}; (opcode = static_cast<Opcode>(unsigned_of(1))) != Opcode::stop;) apply(opcode);
        if (stack_.size() != 1 || !marks_.empty()) fail_as_damaged("does not end in one value");
        if (at_ != bytes_.size())
            throw InputError({path_}, "more follows the end of the pickle", "give one dump in each file");
    }

    void visit(PickleVisitor& visitor, std::string_view skipped) const {
        struct Level {
            PickleValue container;
            std::size_t next = 0;
        };
        std::vector<Level> levels;
        std::vector<std::string_view> keys;
        std::array<NumberText, deepest + 1> numbers{};
        std::size_t seen = 0;
        const auto enter = [&](const PickleValue& value) {
            if (!value.is_container()) return visitor.on_value(keys, text_of(value, numbers.back()));
            if (levels.size() == deepest) fail_as_damaged(fmt::format("nests more than {} deep", deepest));
            levels.push_back({value});
            keys.emplace_back();
        };
        enter(stack_[0]);
        while (!levels.empty()) {
            Level& level = levels.back();
            const std::vector<PickleValue>& items = containers_[level.container.bits];
            if (level.next == items.size()) {
                levels.pop_back();
                keys.pop_back();
                visitor.on_close(keys);
                continue;
            }
            const bool is_dict = level.container.kind == Kind::dict;
            if (is_dict) keys.back() = text_of(items[level.next++], numbers[levels.size() - 1]);
            const PickleValue& value = items[level.next++];
            if ((seen += 1 + keys.back().size() + value.text_size) >
                most_expansion * bytes_.size() + 1'000'000)
                fail_as_damaged(fmt::format("repeats its values to over {} times its size", most_expansion));
            if (!is_dict || keys.back() != skipped) enter(value);
        }
    }

private:
    using Kind = PickleValue::Kind;
    using NumberText = std::array<char, 32>;

    [[noreturn]] void fail_as_damaged(std::string_view problem) const {
        throw InputError({path_}, fmt::format("the pickle {}", problem),
                         "check that it is the right file, and is not damaged");
    }

    [[noreturn]] void refuse(std::uint8_t opcode) const {
        const auto found = std::ranges::find(code_opcodes, opcode, &Named<std::uint8_t>::value);
        if (found == code_opcodes.end()) {
            fail_as_damaged(
                fmt::format("has {:#04x} at byte {}, which is no opcode of plain data", opcode, at_ - 1));
        }
        throw InputError({path_},
                         fmt::format("the pickle has the opcode {} at byte {}, which makes an object or runs "
                                     "code, and pcclab reads only plain data",
                                     found->name, at_ - 1),
                         "give the flight recorder's dump as PyTorch wrote it");
    }

    std::string_view text_of(const PickleValue& value, NumberText& buffer) const {
        const auto written = [&](auto number) {
            return std::string_view{buffer.data(),
                                    std::to_chars(buffer.data(), buffer.data() + buffer.size(), number).ptr};
        };
        switch (value.kind) {
        case Kind::text:
            return std::string_view{bytes_}.substr(value.bits, value.text_size);
        case Kind::integer:
            return written(static_cast<std::int64_t>(value.bits));
        case Kind::real:
            return written(std::bit_cast<double>(value.bits));
        case Kind::boolean:
            return value.bits != 0 ? "true" : "false";
        default:
            return "null";
        }
    }

    std::string_view take(std::uint64_t size) {
        if (size > bytes_.size() - at_)
            throw InputError({path_}, "the pickle is cut short", "copy the whole file, or capture it again");
        return std::string_view{bytes_}.substr(std::exchange(at_, at_ + size), size);
    }

    /// Reads a number whose least significant byte comes first.
    std::uint64_t unsigned_of(std::size_t size) {
        const std::string_view bytes = take(size);
        std::uint64_t number = 0;
        for (std::size_t i = size; i-- > 0;) number = number << 8 | static_cast<std::uint8_t>(bytes[i]);
        return number;
    }

    void count_value() {
        if (++values_ > most_values) {
            throw InputError({path_}, fmt::format("the pickle has over {} values", with_commas(most_values)),
                             "use a smaller TORCH_NCCL_TRACE_BUFFER_SIZE");
        }
    }

    void push(PickleValue value) {
        count_value();
        stack_.push_back(value);
    }

    /// The integer is in two's complement. One of over 64 bits becomes a real number.
    void push_integer(std::size_t size) {
        if (size > sizeof(std::uint64_t)) {
            const std::string_view bytes = take(size);
            double number = (static_cast<std::uint8_t>(bytes.back()) & 0x80) != 0 ? -1 : 0;
            for (std::size_t i = size; i-- > 0;) number = number * 256 + static_cast<std::uint8_t>(bytes[i]);
            return push({Kind::real, 0, std::bit_cast<std::uint64_t>(number)});
        }
        const std::uint64_t sign = size == 0 ? 0 : std::uint64_t{1} << (8 * size - 1);
        push({Kind::integer, 0, (unsigned_of(size) ^ sign) - sign});
    }

    /// A real number is the only one whose most significant byte comes first.
    void push_real() {
        std::uint64_t bits = 0;
        for (const char byte : take(sizeof bits)) bits = bits << 8 | static_cast<std::uint8_t>(byte);
        push({Kind::real, 0, bits});
    }

    void push_text(std::size_t length_size) {
        const std::size_t size = take(unsigned_of(length_size)).size();
        push({Kind::text, static_cast<std::uint32_t>(size), at_ - size});
    }

    /// Returns where the top `count` values of the stack start.
    std::size_t start_of_top(std::size_t count) const {
        if (stack_.size() < count + (marks_.empty() ? 0 : marks_.back()))
            fail_as_damaged(fmt::format("lacks a value at byte {}", at_ - 1));
        return stack_.size() - count;
    }

    std::size_t pop_mark() {
        if (marks_.empty()) fail_as_damaged(fmt::format("lacks a mark at byte {}", at_ - 1));
        const std::size_t start = marks_.back();
        marks_.pop_back();
        return start;
    }

    /// Makes a container of the stack's values from `start` on.
    void push_container(Kind kind, std::size_t start) {
        containers_.emplace_back(stack_.begin() + static_cast<std::ptrdiff_t>(start), stack_.end());
        stack_.resize(start);
        push({kind, 0, containers_.size() - 1});
    }

    /// Moves the stack's values from `start` on into the container under them.
    void extend(Kind kind, std::size_t start) {
        const std::size_t count = stack_.size() - start;
        const PickleValue container = stack_[start_of_top(count + 1)];
        if (container.kind != kind || (kind == Kind::dict && count % 2 != 0))
            fail_as_damaged(fmt::format("has items that do not fit their container at byte {}", at_ - 1));
        std::vector<PickleValue>& items = containers_[container.bits];
        items.insert(items.end(), stack_.begin() + static_cast<std::ptrdiff_t>(start), stack_.end());
        stack_.resize(start);
    }

    /// Picklers number their memo in order, so an index far beyond it is refused and allocates nothing.
    void remember(std::uint64_t index) {
        count_value();
        if (index > values_ + UINT8_MAX)
            fail_as_damaged(fmt::format("has the index {} at byte {}", index, at_ - 1));
        if (index >= memo_.size()) memo_.resize(index + 1);
        memo_[index] = stack_[start_of_top(1)];
    }

    void recall(std::uint64_t index) {
        if (index >= memo_.size() || memo_[index].kind == Kind::missing)
            fail_as_damaged(fmt::format("refers at byte {} to a value that it does not have", at_ - 1));
        push(memo_[index]);
    }

    void apply(Opcode opcode) {
        switch (opcode) {
        case Opcode::proto:
        case Opcode::frame:
            count_value();
            take(opcode == Opcode::proto ? 1 : 8);
            return;
        case Opcode::mark:
            count_value();
            return marks_.push_back(stack_.size());
        case Opcode::pop:
            return stack_.resize(start_of_top(1));
        case Opcode::pop_mark:
            return stack_.resize(pop_mark());
        case Opcode::dup:
            return push(stack_[start_of_top(1)]);
        case Opcode::none:
            return push({Kind::none});
        case Opcode::newtrue:
        case Opcode::newfalse:
            return push({Kind::boolean, 0, std::uint64_t{opcode == Opcode::newtrue}});
        case Opcode::binint1:
            return push({Kind::integer, 0, unsigned_of(1)});
        case Opcode::binint2:
            return push({Kind::integer, 0, unsigned_of(2)});
        case Opcode::binint:
            return push_integer(4);
        case Opcode::long1:
            return push_integer(unsigned_of(1));
        case Opcode::binfloat:
            return push_real();
        case Opcode::short_binunicode:
        case Opcode::short_binstring:
        case Opcode::short_binbytes:
            return push_text(1);
        case Opcode::binunicode:
        case Opcode::binstring:
        case Opcode::binbytes:
            return push_text(4);
        case Opcode::binunicode8:
        case Opcode::binbytes8:
        case Opcode::bytearray8:
            return push_text(8);
        case Opcode::empty_list:
        case Opcode::empty_tuple:
        case Opcode::empty_set:
            return push_container(Kind::list, stack_.size());
        case Opcode::empty_dict:
            return push_container(Kind::dict, stack_.size());
        case Opcode::tuple:
        case Opcode::frozenset:
            return push_container(Kind::list, pop_mark());
        case Opcode::tuple1:
            return push_container(Kind::list, start_of_top(1));
        case Opcode::tuple2:
            return push_container(Kind::list, start_of_top(2));
        case Opcode::tuple3:
            return push_container(Kind::list, start_of_top(3));
        case Opcode::append:
            return extend(Kind::list, start_of_top(1));
        case Opcode::appends:
        case Opcode::additems:
            return extend(Kind::list, pop_mark());
        case Opcode::setitem:
            return extend(Kind::dict, start_of_top(2));
        case Opcode::setitems:
            return extend(Kind::dict, pop_mark());
        case Opcode::binput:
            return remember(unsigned_of(1));
        case Opcode::long_binput:
            return remember(unsigned_of(4));
        case Opcode::memoize:
            return remember(memo_.size());
        case Opcode::binget:
            return recall(unsigned_of(1));
        case Opcode::long_binget:
            return recall(unsigned_of(4));
        default:
            refuse(static_cast<std::uint8_t>(opcode));
        }
    }

    std::string path_;
    std::string bytes_;
    std::size_t at_ = 0;
    std::size_t values_ = 0;
    std::vector<PickleValue> stack_;
    std::vector<std::size_t> marks_;
    std::vector<PickleValue> memo_;
    /// A dict's items are its keys and values in turn.
    std::deque<std::vector<PickleValue>> containers_;
};

}  // namespace

bool starts_like_pickle(std::string_view bytes) {
    return bytes.size() > 1 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5;
}

void read_pickle(const fs::path& path, PickleVisitor& visitor, std::string_view skipped) {
    PickleReader{path}.visit(visitor, skipped);
}

}  // namespace pcclab
