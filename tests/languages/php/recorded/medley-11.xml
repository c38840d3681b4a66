<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="CLI Arguments" tests="5" assertions="3" errors="0" failures="1" skipped="2" time="0.009082">
    <testsuite name="Shop\Tests\HeirTest" file="/home/repo/tests/HeirTest.php" tests="2" assertions="1" errors="0" failures="0" skipped="1" time="0.007217">
      <testsuite name="Shop\Tests\HeirTest::testAdds" tests="1" assertions="1" errors="0" failures="0" skipped="0" time="0.006743">
        <testcase name="testAdds with data set #0" file="/home/repo/tests/SumTest.php" line="6" class="Shop\Tests\HeirTest" classname="Shop.Tests.HeirTest" assertions="1" time="0.006743"/>
      </testsuite>
      <testcase name="testWaits" file="/home/repo/tests/SumTest.php" line="7" class="Shop\Tests\HeirTest" classname="Shop.Tests.HeirTest" assertions="0" time="0.000475">
        <skipped/>
      </testcase>
    </testsuite>
    <testsuite name="Shop\Tests\SumTest" file="/home/repo/tests/SumTest.php" tests="3" assertions="2" errors="0" failures="1" skipped="1" time="0.001865">
      <testsuite name="Shop\Tests\SumTest::testAdds" tests="2" assertions="2" errors="0" failures="1" skipped="0" time="0.001671">
        <testcase name="testAdds with data set #0" file="/home/repo/tests/SumTest.php" line="6" class="Shop\Tests\SumTest" classname="Shop.Tests.SumTest" assertions="1" time="0.000307"/>
        <testcase name="testAdds with data set &quot;negative&quot;" file="/home/repo/tests/SumTest.php" line="6" class="Shop\Tests\SumTest" classname="Shop.Tests.SumTest" assertions="1" time="0.001363">
          <failure type="PHPUnit\Framework\ExpectationFailedException">Shop\Tests\SumTest::testAdds with data set "negative"
Failed asserting that 3 is identical to 1.

/home/repo/tests/SumTest.php:6
/usr/bin/phpunit:104</failure>
        </testcase>
      </testsuite>
      <testcase name="testWaits" file="/home/repo/tests/SumTest.php" line="7" class="Shop\Tests\SumTest" classname="Shop.Tests.SumTest" assertions="0" time="0.000194">
        <skipped/>
      </testcase>
    </testsuite>
  </testsuite>
</testsuites>
