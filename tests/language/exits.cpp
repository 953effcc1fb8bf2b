// return_if and continue_if, against C++'s return and continue.

#include <numeric>
#include <random>
#include <utility>

#include "language/agreement.hpp"
#include "support/errors.hpp"

using namespace sennit;

namespace {

/// A statement of a random program, which mixes into one number an account of the way that it takes.
struct Statement {
  enum class Kind : u8 { mix, branch, counted_loop, endless_loop, returns, breaks, continues };

  Kind kind;
  /// It acts if the account is a multiple of this.
  u32 modulus;
  std::vector<Statement> body = {};
  std::vector<Statement> otherwise = {};
};
using Statements = std::vector<Statement>;

Statements random_statements(std::mt19937& random, int depth, bool in_loop) {
  Statements statements(random() % 4 + 1);
  for (Statement& each : statements) {
    each = {static_cast<Statement::Kind>(random() % (in_loop ? 7 : 5)), static_cast<u32>(random() % 6 + 1)};
    if (each.kind == Statement::Kind::mix || each.kind >= Statement::Kind::returns) continue;
    if (depth == 0) each.kind = Statement::Kind::mix;
    if (depth == 0) continue;
    each.body = random_statements(random, depth - 1, in_loop || each.kind != Statement::Kind::branch);
    if (each.kind == Statement::Kind::branch && random() % 2 == 0)
      each.otherwise = random_statements(random, depth - 1, in_loop);
  }
  return statements;
}

template <class Word>
Word mixed(const Word& account) {
  return (account ^ account >> 7) * 2654435761U + 1U;
}

/// Returns the kind of statement that ended it, or `mix`.
Statement::Kind run_on_host(const Statements& statements, u32& account) {
  using Kind = Statement::Kind;
  for (const Statement& each : statements) {
    account = mixed(account);
    const bool acts = account % each.modulus == 0;
    Kind ending = each.kind >= Kind::returns && acts ? each.kind : Kind::mix;
    if (each.kind == Kind::branch) ending = run_on_host(acts ? each.body : each.otherwise, account);
    const bool loops = each.kind == Kind::counted_loop || each.kind == Kind::endless_loop;
    for (u32 rounds = loops ? account % 4 : 0; rounds > 0; --rounds) {
      const Kind inner = run_on_host(each.body, account);
      if (inner == Kind::returns) return inner;
      if (inner == Kind::breaks) break;
    }
    if (ending != Kind::mix) return ending;
  }
  return Kind::mix;
}

void trace_statements(const Statements& statements, const InOut<i32>& x, const Val<i64>& i) {
  for (const Statement& each : statements) {
    const Val<u32> account = mixed(cast<u32>(x[i]));
    x[i] = cast<i32>(account);
    const Val<bool> acts = each.modulus == 1 ? Val<bool>(true) : account % each.modulus == 0;
    const auto body = [&] { trace_statements(each.body, x, i); };
    Var<u32> rounds = account % 4;
    switch (each.kind) {
      case Statement::Kind::mix: break;
      case Statement::Kind::branch: when(acts, body, [&] { trace_statements(each.otherwise, x, i); }); break;
      case Statement::Kind::counted_loop: loop(0U, rounds, [&](Val<u32>) { body(); }); break;
      case Statement::Kind::endless_loop:
        loop([&] {
          break_if(rounds-- == 0);
          body();
        });
        break;
      case Statement::Kind::returns: return_if(acts); break;
      case Statement::Kind::breaks: break_if(acts); break;
      case Statement::Kind::continues: continue_if(acts);
    }
  }
}

}  // namespace

TEST_CASE("random programs return, break and continue as C++ does") {
  std::vector<i32> values(100);
  std::iota(values.begin(), values.end(), 0);
  int compiled = 0;
  for (int seed = 0; seed < 100; ++seed) {
    INFO("seed ", seed);
    std::mt19937 random(seed);
    const Statements program = random_statements(random, 3, false);
    std::vector<i32> expected;
    for (u32 account : values) {
      run_on_host(program, account);
      expected.push_back(static_cast<i32>(account));
    }
    const auto subject =
        for_each("program", [&](Val<i64> i, InOut<i32> x) { trace_statements(program, x, i); });
    const std::size_t size = subject.state().code.code.size();
    const bool is_quick_to_compile = size > 150 && size < 400;
    if (is_quick_to_compile && compiled++ < 3) test::check_result(subject, 100, values, expected);
    for (const ir::Kernel* code : {&subject.state().traced(), &std::as_const(subject.state().code)}) {
      std::vector<i32> found = values;
      const ir::HostArgument argument{reinterpret_cast<std::byte*>(found.data()), found.size()};
      ir::interpret(*code, 100, {&argument, 1});
      CHECK(found == expected);
    }
  }
  CHECK(compiled >= 3);
}

TEST_CASE("an exit needs no flag where a branch can hold the rest") {
  const auto plain = for_each("plain", [](Val<i64> i, InOut<i32> x) {
    return_if(x[i] < 0);
    loop(0, 3, [&](Val<i32> k) {
      continue_if(k == 1);
      return_if(x[i] > 10);
      x[i] += 10 - k;
    });
  });
  const ir::Kernel& code = plain.state().code;
  CHECK(!any_of(code, code.body, [](const ir::Instruction& each) { return each.op == ir::Op::variable; }));
  test::check_result(plain, 4, {-1, 0, 1, 11}, {-1, 18, 11, 11});
}

TEST_CASE("return_if ends one call of a phase, or between phases the group") {
  const auto grouped = kernel("grouped", GroupSize{2}, [](Group g, InOut<i32> x) {
    return_if(g.id() == 0);
    loop(0, 3, [&](Val<i32> round) {
      continue_if(round == 0);
      g.each(3, [&](Val<i32> t) {
        return_if(t == 0);  // index 2 runs on the same item
        x[g.id() * 3 + t] += round;
      });
      return_if(g.id() == 1);
    });
    x[g.id() * 3] = 9;
  });
  test::check_result(grouped, 3, std::vector<i32>(9), {0, 0, 0, 0, 1, 1, 9, 3, 3});
}

TEST_CASE("an exit that has nothing to end is refused at its line") {
  const auto check_refusal = [](int line, std::string_view words,
                                const std::function<void(Group, Val<bool>)>& body) {
    test::check_error([&] { kernel("k", GroupSize{4}, [&](Group g, Val<bool> c) { body(g, c); }); },
                      {"exits.cpp:" + std::to_string(line), words});
  };
  check_refusal(__LINE__ + 1, "continue_if has no loop()", [](Group g, Val<bool> c) {
    loop(0, 2, [&](Val<i32>) { g.each([&](Val<i32>) { continue_if(c); }); });
  });
  check_refusal(__LINE__, "returns nothing", [](Group, Val<bool> c) { return_if(c, 1); });
  check_refusal(__LINE__ + 2, "g.prefix follows a return_if", [](Group g, Val<bool> c) {
    return_if(c);
    g.prefix(g.id(), 0);
  });
  check_refusal(__LINE__ + 2, "collective's operator", [](Group g, Val<bool> c) {
    g.reduce(g.per_item<i32>(), [&](Val<i32> a, Val<i32>) {
      return_if(c);
      return a;
    });
  });
  check_refusal(__LINE__ + 1, "counting each return_if", [](Group, Val<bool> c) {
    for (int i = 0; i < 200; ++i) return_if(c);
  });
}
