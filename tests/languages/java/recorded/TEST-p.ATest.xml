<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="p.ATest" time="0.733" tests="6" errors="0" skipped="1" failures="1">
  <testcase name="a" classname="p.ATest$In" time="0.109"/>
  <testcase name="a" classname="p.ATest" time="0.001"/>
  <testcase name="b" classname="p.ATest" time="0.041">
    <failure message="expected: &lt;1&gt; but was: &lt;2&gt;" type="org.opentest4j.AssertionFailedError"><![CDATA[org.opentest4j.AssertionFailedError: expected: <1> but was: <2>
	at p.ATest.b(ATest.java:2)
]]></failure>
  </testcase>
  <testcase name="c" classname="p.ATest" time="0">
    <skipped message="void p.ATest.c() is @Disabled"/>
  </testcase>
  <testcase name="p{int}[1]" classname="p.ATest" time="0.163"/>
  <testcase name="p{int}[2]" classname="p.ATest" time="0"/>
</testsuite>