library(testthat)
library(cohortde)

test_check("cohortde")
