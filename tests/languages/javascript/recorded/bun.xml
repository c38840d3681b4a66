<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bun test" tests="9" assertions="0" failures="5" skipped="1" time="0.081931949">
  <testsuite name="test/early.test.js" file="test/early.test.js" tests="1" assertions="0" failures="1" skipped="0" time="0.026205431" hostname="vm" timestamp="2026-12-31T10:56:26.135Z">
    <testcase name="(unhandled error)" classname="" time="0" file="test/early.test.js" assertions="0">
      <failure type="ResolveMessage" message="Cannot find module &apos;../missing.js&apos; from &apos;/home/user/repo/test/early.test.js&apos;">error: Cannot find module &apos;../missing.js&apos; from &apos;/home/user/repo/test/early.test.js&apos;&#10;</failure>
    </testcase>
  </testsuite>
  <testsuite name="test/awkward.test.js" file="test/awkward.test.js" tests="5" assertions="0" failures="2" skipped="1" time="0.031821112" hostname="vm" timestamp="2026-12-31T10:56:26.161Z">
    <testsuite name="a &quot;b&quot;" file="test/awkward.test.js" line="5" tests="4" assertions="0" failures="1" skipped="1" time="0.025" hostname="vm" timestamp="2026-12-31T10:56:26.161Z">
      <testcase name="twice" classname="a &quot;b&quot;" time="0.025954" file="test/awkward.test.js" line="6" assertions="0" />
      <testcase name="twice" classname="a &quot;b&quot;" time="0.000239" file="test/awkward.test.js" line="7" assertions="0">
        <failure type="Error" message="plain">Error: plain&#10;      at test/awkward.test.js:7:61&#10;</failure>
      </testcase>
      <testcase name="\d+ ()" classname="a &quot;b&quot;" time="0.000025" file="test/awkward.test.js" line="8" assertions="0" />
      <testcase name="later" classname="a &quot;b&quot;" time="0" file="test/awkward.test.js" line="9" assertions="0">
        <skipped />
      </testcase>
    </testsuite>
    <testsuite name="unready" file="test/awkward.test.js" line="11" tests="1" assertions="0" failures="1" skipped="0" time="0" hostname="vm" timestamp="2026-12-31T10:56:26.161Z">
      <testcase name="(unnamed)" classname="unready" time="0.000167" file="test/awkward.test.js" assertions="0">
        <failure type="Error" message="no database">Error: no database&#10;      at test/awkward.test.js:12:50&#10;</failure>
      </testcase>
    </testsuite>
  </testsuite>
  <testsuite name="test/throws.test.js" file="test/throws.test.js" tests="1" assertions="0" failures="1" skipped="0" time="0.006570879" hostname="vm" timestamp="2026-12-31T10:56:26.193Z">
    <testcase name="(unhandled error)" classname="" time="0" file="test/throws.test.js" assertions="0">
      <failure type="Error" message="at the top">Error: at the top&#10;      at test/throws.test.js:4:11&#10;</failure>
    </testcase>
  </testsuite>
  <testsuite name="test/typo.test.js" file="test/typo.test.js" tests="1" assertions="0" failures="1" skipped="0" time="0.000172934" hostname="vm" timestamp="2026-12-31T10:56:26.200Z">
    <testcase name="(unhandled error)" classname="" time="0" file="test/typo.test.js" assertions="0">
      <failure type="BuildMessage" message="Unexpected )">4 | it(&apos;typo&apos;, () =&gt; { ) });&#10;                       ^&#10;error: Unexpected )&#10;    at /home/user/repo/test/typo.test.js:4:20&#10;</failure>
    </testcase>
  </testsuite>
  <testsuite name="test/calc.test.js" file="test/calc.test.js" tests="1" assertions="0" failures="0" skipped="0" time="0.008812596" hostname="vm" timestamp="2026-12-31T10:56:26.200Z">
    <testcase name="adds" classname="" time="0.000321" file="test/calc.test.js" line="4" assertions="0" />
  </testsuite>
</testsuites>
