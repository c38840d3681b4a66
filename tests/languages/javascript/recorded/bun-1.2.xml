<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bun test" tests="6" assertions="0" failures="2" skipped="1" time="0.203213653">
  <testsuite name="test/awkward.test.js" tests="5" assertions="0" failures="2" skipped="1" time="0" hostname="vm">
    <testcase name="waits" classname="unready" time="0" file="test/awkward.test.js" assertions="0">
      <failure type="AssertionError" />
    </testcase>
    <testcase name="twice" classname="a &amp;quot;b&amp;quot;" time="0.000026" file="test/awkward.test.js" assertions="0" />
    <testcase name="twice" classname="a &amp;quot;b&amp;quot;" time="0.000118" file="test/awkward.test.js" assertions="0">
      <failure type="AssertionError" />
    </testcase>
    <testcase name="\d+ ()" classname="a &amp;quot;b&amp;quot;" time="0.000015" file="test/awkward.test.js" assertions="0" />
    <testcase name="later" classname="a &amp;quot;b&amp;quot;" time="0" file="test/awkward.test.js" assertions="0">
      <skipped />
    </testcase>
  </testsuite>
  <testsuite name="test/calc.test.js" tests="1" assertions="0" failures="0" skipped="0" time="0" hostname="vm">
    <testcase name="adds" classname="" time="0.00014" file="test/calc.test.js" assertions="0" />
  </testsuite>
</testsuites>
