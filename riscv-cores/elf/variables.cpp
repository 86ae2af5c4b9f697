#include "elf/variables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <optional>
#include <tuple>

#include "elf/dwarf_file.hpp"
#include "support/error.hpp"

namespace pcclab::cores {
namespace {

/// These limits end the search in a damaged file, whose types may refer to themselves.
constexpr int deepest = 16;
constexpr std::size_t most_fields = 64;
constexpr std::size_t most_parts = 10'000;

/// A piece of memory with a type, free of typedefs and qualifiers.
struct TypedMemory {
    std::string name;
    Dwarf_Die type{};
    Address address = 0;
    /// These two are set only for a bit-field.
    std::uint32_t first_bit = 0;
    std::uint32_t bits = 0;
    /// For an array, this counts the dimensions that have been indexed.
    std::size_t indexed = 0;
};

std::optional<Dwarf_Die> declared_type(Dwarf_Die die) {
    Dwarf_Attribute attribute;
    if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &die) == nullptr)
        return std::nullopt;
    return die;
}

std::optional<Dwarf_Die> type_of(Dwarf_Die die) {
    std::optional<Dwarf_Die> type = declared_type(die);
    return type && dwarf_peel_type(&*type, &*type) == 0 ? type : std::nullopt;
}

bool is_record(Dwarf_Die type) {
    return dwarf_tag(&type) == DW_TAG_structure_type || dwarf_tag(&type) == DW_TAG_union_type;
}

/// Returns where a member starts in its structure. clang describes a bit-field as DWARF 2 does, by its
/// distance from the top of its word.
Dwarf_Word first_bit_of(Dwarf_Die member) {
    const Dwarf_Word bit =
        8 * number_of(member, DW_AT_data_member_location) + number_of(member, DW_AT_data_bit_offset);
    if (dwarf_hasattr(&member, DW_AT_bit_offset) == 0) return bit;
    return bit + 8 * number_of(member, DW_AT_byte_size) - number_of(member, DW_AT_bit_offset) -
           number_of(member, DW_AT_bit_size);
}

/// Lists a structure's members. The members of an anonymous member count as its owner's.
std::vector<TypedMemory> members_of(const TypedMemory& object) {
    std::vector<TypedMemory> members;
    std::vector<TypedMemory> owners{object};
    for (std::size_t i = 0; i < std::min(owners.size(), most_fields); ++i) {
        for (Dwarf_Die die :
             is_record(owners[i].type) ? children_of(owners[i].type) : std::vector<Dwarf_Die>{}) {
            const std::optional<Dwarf_Die> type = type_of(die);
            if (dwarf_tag(&die) != DW_TAG_member || !type) continue;
            const Dwarf_Word bit = first_bit_of(die);
            const TypedMemory member{text_of(dwarf_diename(&die)), *type, owners[i].address + bit / 8,
                                     static_cast<std::uint32_t>(bit % 8),
                                     static_cast<std::uint32_t>(number_of(die, DW_AT_bit_size))};
            (member.name.empty() ? owners : members).push_back(member);
        }
    }
    return members;
}

/// Returns nothing if `index` is past the end, or if `array` is no array.
std::optional<TypedMemory> element_of(TypedMemory array, std::uint64_t index) {
    std::optional<Dwarf_Die> type = type_of(array.type);
    Dwarf_Word stride = 0;
    if (dwarf_tag(&array.type) != DW_TAG_array_type || !type || dwarf_aggregate_size(&*type, &stride) != 0)
        return std::nullopt;
    std::vector<Dwarf_Word> lengths;
    for (Dwarf_Die range : children_of(array.type)) {
        lengths.push_back(dwarf_hasattr(&range, DW_AT_upper_bound) != 0
                              ? number_of(range, DW_AT_upper_bound) + 1
                              : number_of(range, DW_AT_count));
    }
    if (array.indexed >= lengths.size() || index >= lengths[array.indexed]) return std::nullopt;
    for (std::size_t inner = ++array.indexed; inner < lengths.size(); ++inner) stride *= lengths[inner];
    array.name += fmt::format("[{}]", index);
    array.address += index * stride;
    return array.indexed < lengths.size() ? array : TypedMemory{array.name, *type, array.address};
}

TypedMemory inside(const TypedMemory& owner, TypedMemory member) {
    if (!owner.name.empty()) member.name = owner.name + '.' + member.name;
    return member;
}

/// Follows ".member" and "[index]". The first member needs no dot.
std::optional<TypedMemory> follow(TypedMemory object, std::string_view path) {
    while (!path.empty()) {
        const bool indexes = path.front() == '[';
        if (indexes || path.front() == '.') path.remove_prefix(1);
        const std::string_view word = path.substr(0, path.find_first_of(indexes ? "]" : ".["));
        if (indexes && word.size() == path.size()) return std::nullopt;
        path.remove_prefix(word.size() + std::size_t{indexes});
        std::optional<TypedMemory> next;
        if (const std::optional<double> index = parse_number(word); indexes && index >= 0 && index < 1e9) {
            next = element_of(object, static_cast<std::uint64_t>(*index));
        }
        for (const TypedMemory& member : members_of(object)) {
            if (!indexes && member.name == word) next = inside(object, member);
        }
        if (!next) return std::nullopt;
        object = *next;
    }
    return object;
}

std::optional<Field> as_field(TypedMemory object) {
    const int tag = dwarf_tag(&object.type);
    const int size = dwarf_bytesize(&object.type);
    const Dwarf_Word encoding = number_of(object.type, DW_AT_encoding);
    const std::uint32_t bits = object.bits != 0 ? object.bits : 8 * static_cast<std::uint32_t>(size);
    if ((tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type && tag != DW_TAG_pointer_type) ||
        encoding == DW_ATE_float || bits == 0 || bits > 64) {
        return std::nullopt;
    }
    return Field{object.name,      false, object.address,
                 object.first_bit, bits,  encoding == DW_ATE_signed || encoding == DW_ATE_signed_char};
}

/// Lists the integers in `whole` in the order of declaration. It stops one past `most_fields`, so that the
/// caller can tell that there are too many.
std::vector<Field> fields_in(const TypedMemory& whole) {
    std::vector<Field> fields;
    std::vector<TypedMemory> left{whole};
    for (std::size_t seen = 0; !left.empty() && fields.size() <= most_fields && seen < most_parts; ++seen) {
        const TypedMemory object = left.back();
        left.pop_back();
        if (const auto field = as_field(object)) fields.push_back(*field);
        std::vector<TypedMemory> parts;
        for (const TypedMemory& member : members_of(object)) parts.push_back(inside(object, member));
        while (const auto element =
                   parts.size() <= most_fields ? element_of(object, parts.size()) : std::nullopt) {
            parts.push_back(*element);
        }
        if (object.name.size() < 20 * deepest) left.insert(left.end(), parts.rbegin(), parts.rend());
    }
    return fields;
}

/// Returns the structure that a variable points to, named as C writes its type.
std::optional<TypedMemory> pointee_of(Dwarf_Die variable) {
    std::optional<Dwarf_Die> pointer = type_of(variable);
    if (!pointer || dwarf_tag(&*pointer) != DW_TAG_pointer_type) return std::nullopt;
    std::optional<Dwarf_Die> record = type_of(*pointer);
    if (!record || !is_record(*record)) return std::nullopt;
    std::string name = text_of(dwarf_diename(&*record));
    if (!name.empty())
        return TypedMemory{(dwarf_tag(&*record) == DW_TAG_union_type ? "union " : "struct ") + name, *record};
    std::optional<Dwarf_Die> alias = declared_type(*pointer);
    for (int depth = 0; alias && dwarf_tag(&*alias) != DW_TAG_typedef && depth < deepest; ++depth)
        alias = declared_type(*alias);
    return alias ? std::optional{TypedMemory{text_of(dwarf_diename(&*alias)), *record}} : std::nullopt;
}

bool is_interface_type(const std::string& name) {
    return std::ranges::any_of(
        std::array{"struct mlnx_cc_", "struct doca_", "struct pcclab_", "struct cc_event",
                   "struct cc_algorithm", "struct cc_param", "struct cc_text"},
        [&](const char* prefix) { return name.starts_with(prefix); });
}

std::optional<Address> address_of(Dwarf_Die variable) {
    Dwarf_Attribute attribute;
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    if (dwarf_getlocation(dwarf_attr(&variable, DW_AT_location, &attribute), &operations, &count) != 0 ||
        count != 1) {
        return std::nullopt;
    }
    if (operations->atom == DW_OP_addr) return operations->number;
    // clang gives an index into a table of addresses.
    Dwarf_Attribute entry;
    Dwarf_Addr address = 0;
    const bool is_indexed = operations->atom == DW_OP_addrx &&
                            dwarf_getlocation_attr(&attribute, operations, &entry) == 0 &&
                            dwarf_formaddr(&entry, &address) == 0;
    return is_indexed ? std::optional{address} : std::nullopt;
}

}  // namespace

/// Nothing declares the context's type: firmware casts a pointer. So each structure that the firmware points
/// to is a candidate, and the likeliest is a local of a function that is handed the raw context.
struct Variables::Index {
    struct Candidate {
        std::tuple<bool, bool, bool, bool> drawbacks;
        TypedMemory object;
    };

    Index(const Image& image, std::uint32_t slot)
        : file(image.file),
          context(image.context()),
          most_bytes(static_cast<int>(image.context_bytes() + sizeof pcclab_frame::context)) {
        for (Dwarf_Die unit : file.units()) {
            const bool internal = text_of(dwarf_diename(&unit)).ends_with("internal_algo.c");
            walk(unit, internal != (slot == PCCLAB_INTERNAL_SLOT), false, 0);
        }
        std::ranges::stable_sort(contexts, {}, &Candidate::drawbacks);
    }

    // NOLINTNEXTLINE(misc-no-recursion): no deeper than `deepest`
    void walk(Dwarf_Die scope, bool other_slot, bool has_context, int depth) {
        for (Dwarf_Die die : children_of(scope)) {
            const int tag = dwarf_tag(&die);
            if ((tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) && depth < deepest) {
                walk(die, other_slot, has_context, depth + 1);
            }
            if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) continue;
            const std::optional<Dwarf_Die> type = type_of(die);
            if (const auto address = address_of(die); address && type) {
                globals.push_back({text_of(dwarf_diename(&die)), *type, *address});
            }
            // What the link-time optimiser adds only repeats the declarations, and not by their source files.
            std::optional<TypedMemory> target =
                dwarf_hasattr(&die, DW_AT_name) != 0 ? pointee_of(die) : std::nullopt;
            if (!target) continue;
            const bool is_raw = target->name == "struct mlnx_cc_algo_ctxt_t";
            has_context |= is_raw;
            if (!is_raw && is_interface_type(target->name)) continue;
            target->address = context;
            const bool too_large = dwarf_bytesize(&target->type) > most_bytes;
            contexts.push_back(
                {{other_slot, is_raw || too_large, !has_context, tag != DW_TAG_variable}, *target});
        }
    }

    DwarfFile file;
    Address context;
    /// A structure that is larger than this is no likely context.
    int most_bytes;
    std::vector<Candidate> contexts;
    std::vector<TypedMemory> globals;
};

std::int64_t Field::read(Memory memory) const {
    assert(bits >= 1 && bits <= 64 && "a field fits a 64-bit integer");
    unsigned __int128 bytes = 0;
    for (std::uint32_t bit = 0; bit < first_bit + bits; bit += 8) {
        std::uint8_t byte = 0;
        if (memory.load(address + bit / 8, byte)) bytes |= static_cast<unsigned __int128>(byte) << bit;
    }
    const auto aligned = static_cast<std::uint64_t>(bytes >> first_bit) << (64 - bits);
    return is_signed ? static_cast<std::int64_t>(aligned) >> (64 - bits)
                     : static_cast<std::int64_t>(aligned >> (64 - bits));
}

Variables::Variables(std::shared_ptr<const Image> image, std::uint32_t slot)
    : image_(std::move(image)), index_(std::make_shared<const Index>(*image_, slot)) {}

std::string Variables::context_type() const {
    return index_->contexts.empty() ? "" : index_->contexts[0].object.name;
}

std::vector<Field> Variables::context() const {
    if (index_->contexts.empty()) return {};
    return fields_in({"", index_->contexts[0].object.type, index_->context});
}

std::vector<Field> Variables::find(const std::string& path) const {
    const std::string head = path.substr(0, path.find_first_of(".["));
    const std::string_view rest = std::string_view{path}.substr(head.size());
    // The path may start at any of these objects. Each comes with the rest of the path from there.
    std::vector<std::pair<TypedMemory, std::string_view>> starts;
    std::vector<std::string> known;
    if (!index_->contexts.empty()) {
        starts.emplace_back(TypedMemory{"", index_->contexts[0].object.type, index_->context},
                            head == "context" ? rest : path);
    }
    for (const Field& field : context()) known.push_back(field.name);
    for (const TypedMemory& global : index_->globals) {
        if (global.name == head) starts.emplace_back(global, rest);
        if (global.address >= PCCLAB_RAM_BASE && global.address != image_->header.device)
            known.push_back(global.name);
    }
    for (const Index::Candidate& candidate : index_->contexts) {
        TypedMemory context = candidate.object;
        context.name = context.name.substr(context.name.find(' ') + 1);
        if (context.name == head) starts.emplace_back(context, rest);
    }

    for (const auto& [start, steps] : starts) {
        const std::optional<TypedMemory> object = path.empty() ? std::nullopt : follow(start, steps);
        std::vector<Field> fields = object ? fields_in(*object) : std::vector<Field>{};
        if (fields.size() > most_fields) {
            throw InputError({}, fmt::format("{} holds over {} numbers", in_quotes(path), most_fields),
                             "name a member or an element of it");
        }
        for (Field& field : fields) field.in_context = start.address == index_->context;
        if (!fields.empty()) return fields;
    }
    throw InputError({},
                     fmt::format("{} is no integer field of the context ({}) and no global", in_quotes(path),
                                 context_type()),
                     suggest(path, known));
}

}  // namespace pcclab::cores
