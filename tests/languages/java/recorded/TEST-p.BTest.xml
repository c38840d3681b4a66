<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="p.BTest" time="0.151" tests="1" errors="1" skipped="0" failures="0">
  <testcase name="p.BTest" classname="p.BTest" time="0.133">
    <error message="x" type="java.lang.Error">java.lang.Error: x
	at p.BTest.s(BTest.java:2)
</error>
  </testcase>
</testsuite>