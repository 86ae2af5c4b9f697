#include <gmock/gmock.h>

#include "document/section.hpp"
#include "document/toml_text.hpp"
#include "formats/text/line_reader.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string as_utf16(std::u16string_view text, bool big_endian) {
    std::string bytes;
    for (const char16_t unit : u"\ufeff" + std::u16string{text}) {
        const auto high = static_cast<char>(unit >> 8), low = static_cast<char>(unit & 0xff);
        bytes += big_endian ? std::string{high, low} : std::string{low, high};
    }
    return bytes;
}

TEST(TextFiles, KeepLineEndsAndCharactersThatSpanBlocks) {
    const Workspace workspace;
    for (const std::size_t length : {65532, 65533, 65534, 65535, 65536}) {
        const std::string filler(length, 'x');
        EXPECT_EQ(read_text(workspace.write("t", filler + "\r\n\xc2\xa0\r")), filler + "\n\xc2\xa0\n");
        EXPECT_EQ(read_text(workspace.write("t", filler + "\r\n")), filler + "\n");
        LineReader lines{workspace.write("t", filler + "\xc2\xa0\xc2")};
        ASSERT_TRUE(lines.next());
        EXPECT_THAT(lines.fields(), ElementsAre(filler, "\xc2"));

        const std::string utf16 = as_utf16(std::u16string(length / 2, u'x') + u"\U0001F600\r\n", false);
        EXPECT_EQ(read_text(workspace.write("t", utf16)), filler.substr(0, length / 2) + "\U0001F600\n");
    }
}

TEST(TextFiles, KeepEachCharacterOfATomlString) {
    const Workspace workspace;
    const std::string name = "\u201ca\u00a0b\u201d \u2013 \u00e9";
    const std::string text = "name = '" + name + "'\r\n";
    const std::u16string wide = u"name = '\u201ca\u00a0b\u201d \u2013 \u00e9'\r\n";
    for (const std::string& saved :
         {text, "\xef\xbb\xbf" + text, as_utf16(wide, false), as_utf16(wide, true)}) {
        workspace.write("s", saved);
        ASSERT_EQ(workspace.shell("gzip -kf s").status, 0);
        for (const char* file : {"s", "s.gz"})
            EXPECT_EQ(*parse_toml(read_text(workspace.path(file)), file).find("name")->as<std::string>(),
                      name);
    }
}

TEST(TextFiles, MayHaveNoBreakSpacesBetweenTomlTokens) {
    const Value document = parse_toml(
        "a\u00a0=\u00a0\"\\\"\u00a0\" # it's\n\u00a0b = '''\u00a0''''\u00a0\nc\u00a0= ''\u00a0", "s");
    EXPECT_EQ(*document.find("a")->as<std::string>(), "\"\u00a0");
    EXPECT_EQ(*document.find("b")->as<std::string>(), "\u00a0'");
    EXPECT_EQ(*document.find("c")->as<std::string>(), "");
}

TEST(TextFiles, MayHaveANoBreakSpaceBeforeAUnit) {
    EXPECT_EQ(Section::read<Rate>(Value{"400\u00a0Gbps"}, "rate", {}), 400_Gbps);
}

TEST(TextFiles, ThatAreDamagedSayHow) {
    const Workspace workspace;
    const auto refusal = [&](const std::string& bytes) {
        return complaint([&] { read_text(workspace.write("t", bytes)); });
    };
    EXPECT_THAT(refusal(as_utf16(u"ab", false) + 'c'), HasSubstr("is not valid UTF-16LE"));
    EXPECT_THAT(refusal(as_utf16(u"", true) + 'c'), HasSubstr("is not valid UTF-16BE"));
    EXPECT_THAT(refusal(as_utf16(u"ab", false).substr(2)), HasSubstr("save it as UTF-8"));
    EXPECT_EQ(read_text(workspace.write("t", as_utf16(u"", false))), "");

    ASSERT_EQ(workspace.shell("echo 12345 | gzip > z").status, 0);
    std::string zipped = workspace.read("z");
    // A gzip file ends in a checksum and a length, of four bytes each.
    zipped[zipped.size() - 8] ^= 1;
    EXPECT_THAT(refusal(zipped), HasSubstr("the gzip data is damaged"));
}

TEST(CsvCells, MayHoldQuotesSeparatorsAndLineEnds) {
    const Workspace workspace;
    LineReader lines{
        workspace.write("c", "a , \"say \"\"hi\"\", twice\",\"\",\"two\r\n\r\nlines\",\n\nb;c,d\n")};
    const auto next_row = [&](char separator) {
        lines.next_line();
        lines.split_cells(separator);
        return lines.fields();
    };
    EXPECT_THAT(next_row(','), ElementsAre("a", "say \"hi\", twice", "", "two\n\nlines", ""));
    EXPECT_THAT(next_row(','), ElementsAre(""));
    EXPECT_THAT(next_row(';'), ElementsAre("b", "c,d"));
}

TEST(CsvCells, AreReadBackAsTheyWereWritten) {
    const Workspace workspace;
    for (const std::string cell : {"", "\"", " a,\"b\"\n"}) {
        LineReader lines{workspace.write("c", quoted_csv_cell(cell) + ",end\n")};
        lines.next_line();
        lines.split_cells(',');
        EXPECT_THAT(lines.fields(), ElementsAre(cell, "end"));
    }
}

TEST(CsvCells, WithAStrayQuoteNeverSwallowTheRowsAfterThem) {
    const Workspace workspace;
    for (const std::string text : {"a,\"b\nc,d\n", "a,\"b\nc,\"d\"\n", "a,b\"c\n"}) {
        LineReader lines{workspace.write("c", text)};
        lines.next_line();
        EXPECT_THAT(complaint([&] { lines.split_cells(','); }), HasSubstr("c:1: a quote in this row"))
            << text;
    }
}

}  // namespace
}  // namespace pcclab::test
