// Lockstep must notice each way in which the engines could differ.
#include <gmock/gmock.h>

#include "support/machine.hpp"

namespace pcclab::cores {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// Returns lockstep's message when the engines run different instructions in one place, as a bug would make
/// them.
std::string difference(const std::string& on_fast, const std::string& on_rtl) {
    const auto around = [](const std::string& instruction) {
        return test::function_of(".option norvc; li a0, -5; li a1, 3; li a7, 2000\n" + instruction +
                                 "\nnop; 1: nop");
    };
    const test::Rom fast_code = around(on_fast);
    const test::Rom rtl_code = around(on_rtl);
    std::vector<std::uint8_t> ram(0x4000);
    test::Host host;
    try {
        const FastEngine fast{fast_code, PCCLAB_ROM_BASE};
        LockstepEngine{fast, {rtl_code, PCCLAB_ROM_BASE}}.run({PCCLAB_ROM_BASE, {}, 100}, {fast_code, ram},
                                                              host);
    } catch (const EngineMismatch& mismatch) {
        return mismatch.what();
    }
    return "none";
}

TEST(Lockstep, SaysWhatDiffersAndListsTheInstructionsBeforeIt) {
    EXPECT_EQ(
        difference("srl a2, a0, a1", "sra a2, a0, a1"),
        "the engines differ after instruction 4 of a call: a2 is 0x1fffffffffffffff on the fast engine and "
        "0xffffffffffffffff on the RTL core\n"
        "     10000:  addi a0,zero,-5\n"
        "     10004:  addi a1,zero,3\n"
        "     10008:  addi a7,zero,2000\n"
        "  => 1000c:  sra a2,a0,a1");
    EXPECT_EQ(difference("sra a2, a0, a1", "sra a2, a0, a1"), "none");
}

TEST(Lockstep, CatchesEachKindOfBugInEitherEngineAtItsInstruction) {
    struct Bug {
        const char* right;
        const char* wrong;
        const char* symptom;
    };
    for (const auto& [right, wrong, symptom] : {
             Bug{"add a2, a0, a1", "add a3, a0, a1", "a2 is"},
             Bug{"sd a0, 8(sp)", "sd a1, 8(sp)", "the byte at 0x10002008"},
             Bug{"sw a0, 8(sp)", "sd a0, 8(sp)", "the byte at 0x1000200c"},
             Bug{"amoadd.d zero, a1, (sp)", "amoand.d zero, a1, (sp)", "the byte at 0x10002000"},
             Bug{"blt a0, a1, 1f", "bltu a0, a1, 1f", "the next pc"},
             Bug{"mul a2, a0, zero", "and a2, a0, zero", "cycles"},
             Bug{"nop", "ebreak", "ended the call"},
             Bug{"unimp", "ebreak", "the cause"},
             Bug{"ld a0, 0(zero)", "ld a0, 8(zero)", "the fault's address"},
             Bug{"ecall", "li a0, -38", "called the host"},
         }) {
        const auto found = AllOf(HasSubstr("after instruction 4 "), HasSubstr(symptom));
        EXPECT_THAT(difference(wrong, right), found) << "in the fast engine: " << wrong;
        EXPECT_THAT(difference(right, wrong), found) << "in the RTL: " << wrong;
    }
}

TEST(Lockstep, CatchesAStrayStoreByTheEndOfTheCall) {
    EXPECT_THAT(difference("nop", "sb a0, 99(sp)"),
                AllOf(HasSubstr("after instruction 4 "), HasSubstr("the byte at 0x10002063")));
    EXPECT_THAT(difference("sb a0, 99(sp)", "nop"), HasSubstr("the byte at 0x10002063"));
}

}  // namespace
}  // namespace pcclab::cores
