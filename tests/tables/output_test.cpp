#include <fmt/core.h>

#include <random>

#include "support/program.hpp"
#include "tables/commands.hpp"
#include "tables/support.hpp"

using namespace sennit::app;
using namespace sennit::test;

namespace {

/// Runs a shell script in `folder`, where `sennit` is the command.
Outcome run_script(const Scratch& folder, const std::string& script) {
  return run_program(
      {"/bin/sh", "-c",
       fmt::format(R"(export SENNIT_DEVICE={}; cd "$1"; PATH="${{0%/*}}:$PATH"; {})", any_device(), script),
       SENNIT_COMMAND, folder.path()});
}

bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

}  // namespace

TEST_CASE("text that a spreadsheet would evaluate gets an apostrophe, with a note") {
  const Scratch folder;
  const std::string bare =
      "label,=2+2\n=1+1,-1.5\n@SUM(1),2.0\n+1+1,3.0\n-1+1,4.0\n+44,5.0\n-,6.0\n'tis,7.0\n";
  folder.write("t.csv", bare);
  const Outcome written = run_script(folder, "sennit select t.csv --out o.csv; cat o.csv");
  CHECK(written.output ==
        "label,'=2+2\n'=1+1,-1.5\n'@SUM(1),2.0\n'+1+1,3.0\n'-1+1,4.0\n+44,5.0\n-,6.0\n'tis,7.0\n");
  CHECK(mentions(written.errors, "--verbatim"));
  CHECK(run_script(folder, "sennit select t.csv --verbatim").output == bare);
  CHECK(run_script(folder, "sennit select o.csv --verbatim").output == written.output);
  CHECK(run_script(folder, R"(sennit reduce o.csv --where "label = '=1+1'" --by label --min =2+2)").output ==
        "label,min(=2+2)\n'=1+1,-1.5\n");
}

TEST_CASE("any text reads back from the CSV that is written") {
  const Scratch folder;
  std::mt19937_64 random(2);
  constexpr std::size_t rows = 2000;
  constexpr std::string_view letters = "''\"\"=+-@ \t\r\n,;1a";
  const auto texts = std::make_shared<Dictionary>();
  Column numbers{ColumnType::int32, Memory(4 * rows)};
  for (std::int32_t& code : numbers.values.as<std::int32_t>()) {
    std::string text(random() % 5, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    code = texts->add(text);
  }
  for (const char* name : {"t.csv", "t.tsv"}) {
    const auto writer =
        file_writer(folder.path() / name, {{"s", ColumnType::text}, {"n", ColumnType::int32}});
    writer->write({rows, {{ColumnType::text, numbers.values, {}, texts}, numbers}});
    writer->finish();
    std::size_t row = 0;
    Table(folder.path() / name).read(std::array<std::size_t, 1>{0}, rows, [&](const Batch& batch) {
      REQUIRE(batch.columns[0].present.empty());
      for (std::size_t i = 0; i < batch.rows; ++i) CHECK(batch.columns[0].entry(i) == (*texts)[row++]);
    });
    CHECK(row == rows);
  }
}

TEST_CASE("control characters are spelled out on a terminal and in a picture") {
  CHECK(printable("\x1b[0m \u009b \xfc \ufffe \xed\xa0\x80 \xc0\xaf zo\u00eb \U0001f30d") ==
        "\\x1b[0m \\xc2\\x9b \\xfc \\xef\\xbf\\xbe \\xed\\xa0\\x80 \\xc0\\xaf zo\u00eb \U0001f30d");
  const Scratch folder;
  folder.write("t.csv", "label,n\n\x1b[31m\ufffe,1\n");
  CHECK(mentions(run_script(folder, "sennit select t.csv").output, "\x1b[31m"));
  CHECK(mentions(
      run_script(folder, "sennit reduce t.csv --by label --histogram n --svg h.svg; cat h.svg").output,
      "label = \\x1b[31m\\xef\\xbf\\xbe: 1 rows"));
  const Outcome shown = run_script(folder, "script -qec 'sennit select t.csv' /dev/null </dev/null");
  CHECK_MESSAGE(mentions(shown.output, "\\x1b[31m"), shown.errors);
}

TEST_CASE("empty rows are counted in a note, or kept") {
  const Scratch folder;
  folder.write("t.csv", "x,y\n1,a\n,\n\n , \n3,c\n");
  const Outcome passed_over = run_script(folder, "sennit select t.csv --count");
  CHECK(passed_over.output == "2\n");
  CHECK(mentions(passed_over.errors, "2 empty rows are passed over; --empty-rows keep"));
  CHECK(run_script(folder, "sennit select t.csv --empty-rows skip").errors.empty());
  CHECK(run_script(folder, "sennit select t.csv --empty-rows keep --where 'x is null' --rows").output ==
        "1\n2\n");
}

TEST_CASE("an output goes through links and into pipes, and a file keeps its mode") {
  const Scratch folder;
  folder.write("t.csv", "a\n1\n");
  CHECK(run_script(folder,
                   "mkdir d; echo old > real.csv; chmod 640 real.csv; ln -s ../real.csv d/link.csv; ln -s "
                   "new.csv far.csv;"
                   "sennit select t.csv --out d/link.csv; sennit select t.csv --out far.csv;"
                   "stat -c '%F %a' d/link.csv real.csv; cat real.csv new.csv")
            .output == "symbolic link 777\nregular file 640\na\n1\na\n1\n");
  for (const std::string command :
       {"select t.csv --out p.csv", "select t.csv --out p.parquet", "pack t.csv --out p.sennit"})
    CHECK(
        run_script(folder,
                   fmt::format("mkfifo {1}; timeout 60 sennit select {1} & sennit {0}; wait; stat -c %F {1}",
                               command, command.substr(command.rfind(' ') + 1)))
            .output == "a\n1\nfifo\n");
  CHECK(run_script(folder, "echo first > log; sennit select t.csv --out /dev/fd/1 >> log; cat log").output ==
        "first\na\n1\n");
  const Outcome full = run_script(folder, "sennit select t.csv --out /dev/fd/1 > /dev/full");
  CHECK(full.status == 1);
  CHECK(mentions(full.errors, "No space left"));
}

TEST_CASE("a packed file that changes while it is open gives a message") {
  const Scratch folder;
  folder.write("t.csv", "a,b\n1,2\n");
  const Outcome outcome =
      run_script(folder,
                 "sennit pack t.csv --out t.sennit; mkfifo answers;"
                 "(echo 'a > 0'; read count; : > t.sennit; echo 'b > 0'; cat >/dev/null) < answers |"
                 "sennit select t.sennit --queries - > answers");
  CHECK(outcome.status == 1);
  CHECK(mentions(outcome.errors, "'t.sennit' shrank"));
}

TEST_CASE("a command that is ended while it writes leaves no partial file") {
  const Scratch folder;
  std::string csv = "a\n";
  for (int row = 0; row < 200'000; ++row) csv += "1\n";
  folder.write("t.csv", csv);
  // In batches of one row it would take minutes.
  CHECK(run_script(
            folder,
            "sennit pack t.csv --batch-rows 1 --out o.sennit &"
            "until ls o.* >/dev/null 2>&1 || ! kill -0 $!; do :; done; kill -TERM $!; wait $!; echo $?; ls")
            .output == "143\nt.csv\n");
}

TEST_CASE("a file that shrinks in the middle of a command gives a message") {
  const Scratch folder;
  std::string csv = "a\n";
  for (int row = 0; row < 500'000; ++row) csv += "1234567\n";
  folder.write("t.csv", csv);
  // The pipe holds the command back in its first chunk, until the others are gone.
  const Outcome outcome = run_script(folder,
                                     "(sennit select t.csv --batch-rows 1000; echo status $? >&2) | (read "
                                     "header; : > t.csv; cat >/dev/null)");
  CHECK(mentions(outcome.errors, "'t.csv' shrank"));
  CHECK(mentions(outcome.errors, "status 1\n"));
}
