destination: site
template:
  bootstrap: 5

reference:
  - title: Fit
    contents: [qb_complete, qb_nmf, qb_glm, qb_sparse, qb_model, qb_learn, qb_aggregate,
      qb_effect, qb_mixture, predict.qb_mixture]
  - title: Specify
    contents: [starts_with("qb_prior"), qb_control, qb_shards]
  - title: Use a matrix fit
    contents: [qb_rank, qb_components, qb_project, qb_clicks, qb_recommend, qb_similar, qb_impute,
      qb_imputer, qb_tables, qb_validate, qb_tensor, qb_order, weights.qb_lowrank,
      ends_with(".qb_lowrank"), ends_with(".qb_nmf")]
  - title: Use a regression or a rule
    contents:
      - ends_with(".qb_parametric")
      - ends_with(".qb_glm")
      - predict.qb_learner
      - ends_with(".qb_sparse")
      - qb_inclusion
      - qb_methods
      - qb_evidence
      - qb_certify
      - qb_calibrate
  - title: The theorems
    contents: [qb_renyi, qb_bound, qb_simulate, qb_rate_study]
  - title: Terms
    contents: [quasibayes-glossary]

articles:
  - title: Guides
    navbar: ~
    contents: [quasibayes, recommending, imputing, series, parts, regression, sparse, tempered, completion, nmf, learning,
      forecasts, methods]
