-- Written by ldastats 0.3.0. Export it again after any change to the model.
-- Model: linear discriminant analysis of diagnosis, fitted to 569 rows.
-- Read from R's caret: lda(x = x, grouping = y)
-- Fingerprint of the model that it was exported from: 756be633b993622934d1bca2a8a6525f681a38eeac21b311b27462a2dc8041a6
-- Inputs: 'mean_radius', 'mean_texture', 'mean_smoothness'.
-- Classes: 'benign', 'malignant'.
-- Rule: Class malignant is chosen where its posterior is above 0.3.
-- A row cannot be scored if it lacks a value, has an unseen level, or would overflow. A centred predictor is less a round number near its data, which keeps digits.
-- Settings: {"dialect": "sqlite", "table": "patients", "keep": ["id"]}
WITH ldastats_stage_1 AS MATERIALIZED (
  SELECT
    source."id" AS "kept_id",
    CASE WHEN CAST(source."mean_radius" AS NUMERIC) = source."mean_radius" THEN CAST(source."mean_radius" AS REAL) END AS "mean_radius",
    CASE WHEN CAST(source."mean_texture" AS NUMERIC) = source."mean_texture" THEN CAST(source."mean_texture" AS REAL) END AS "mean_texture",
    CASE WHEN CAST(source."mean_smoothness" AS NUMERIC) = source."mean_smoothness" THEN CAST(source."mean_smoothness" AS REAL) END AS "mean_smoothness",
    CASE WHEN source."mean_radius" IS NULL OR lower(CAST(source."mean_radius" AS TEXT)) = 'nan' THEN 1 ELSE 0 END AS "mean_radius_is_blank",
    CASE WHEN source."mean_texture" IS NULL OR lower(CAST(source."mean_texture" AS TEXT)) = 'nan' THEN 1 ELSE 0 END AS "mean_texture_is_blank",
    CASE WHEN source."mean_smoothness" IS NULL OR lower(CAST(source."mean_smoothness" AS TEXT)) = 'nan' THEN 1 ELSE 0 END AS "mean_smoothness_is_blank"
  FROM "patients" AS source
), ldastats_stage_2 AS MATERIALIZED (
  SELECT
    "kept_id",
    "mean_radius",
    "mean_radius_is_blank",
    "mean_smoothness",
    "mean_smoothness_is_blank",
    "mean_texture",
    "mean_texture_is_blank",
    CASE WHEN "mean_radius" > 0.0 THEN ln("mean_radius") WHEN "mean_radius" = 0.0 THEN (-9e999) END AS "step",
    CASE WHEN "mean_texture" IS NULL THEN 18.84 ELSE "mean_texture" END AS "mean_texture_2",
    CASE WHEN "mean_smoothness" IS NULL THEN 0.09587 ELSE "mean_smoothness" END AS "mean_smoothness_2"
  FROM ldastats_stage_1
), ldastats_stage_3 AS MATERIALIZED (
  SELECT
    "kept_id",
    "mean_radius",
    "mean_radius_is_blank",
    "mean_smoothness",
    "mean_smoothness_2",
    "mean_smoothness_is_blank",
    "mean_texture",
    "mean_texture_2",
    "mean_texture_is_blank",
    CASE WHEN "step" IS NULL THEN 2.593013391113852 ELSE "step" END AS "log_mean_radius",
    ("mean_texture_2" - 19.8) AS "centred_mean_texture",
    ("mean_smoothness_2" - 0.098) AS "centred_mean_smoothness"
  FROM ldastats_stage_2
), ldastats_stage_4 AS MATERIALIZED (
  SELECT
    "kept_id",
    "centred_mean_smoothness",
    "centred_mean_texture",
    CASE
      WHEN (
        abs("log_mean_radius") <= 1e+305
        AND abs("mean_texture_2") <= 1e+307
        AND abs("mean_smoothness_2") <= 1e+304
        AND ("mean_radius_is_blank" = 1.0 OR "mean_radius" IS NOT NULL)
        AND ("mean_texture_is_blank" = 1.0 OR "mean_texture" IS NOT NULL)
        AND ("mean_smoothness_is_blank" = 1.0 OR "mean_smoothness" IS NOT NULL)
      ) THEN 1.0
      ELSE 0.0
    END AS "can_be_scored",
    ("log_mean_radius" - 2.66) AS "centred_log_mean_radius"
  FROM ldastats_stage_3
), ldastats_stage_5 AS MATERIALIZED (
  SELECT
    "kept_id",
    CASE
      WHEN "can_be_scored" = 1.0 THEN (
        (-1.391636050598637)
        + (-7.33074892912476) * "centred_log_mean_radius"
        + (-0.14993483002810193) * "centred_mean_texture"
        + (-54.899210429572385) * "centred_mean_smoothness"
      )
    END AS "score_benign",
    CASE
      WHEN "can_be_scored" = 1.0 THEN (
        (-1.9354299737346174)
        + 7.33074892912476 * "centred_log_mean_radius"
        + 0.14993483002810193 * "centred_mean_texture"
        + 54.899210429572385 * "centred_mean_smoothness"
      )
    END AS "score_malignant"
  FROM ldastats_stage_4
), ldastats_stage_6 AS MATERIALIZED (
  SELECT
    "kept_id",
    "score_benign",
    "score_malignant",
    max("score_benign", "score_malignant") AS "highest_score",
    ("score_malignant" + 0.8472978603872037) AS "with_threshold"
  FROM ldastats_stage_5
), ldastats_stage_7 AS MATERIALIZED (
  SELECT
    "kept_id",
    "score_benign",
    "with_threshold",
    CASE
      WHEN ("score_benign" - "highest_score") < (-700.0) THEN 0.0
      ELSE exp(("score_benign" - "highest_score"))
    END AS "odds_benign",
    CASE
      WHEN ("score_malignant" - "highest_score") < (-700.0) THEN 0.0
      ELSE exp(("score_malignant" - "highest_score"))
    END AS "odds_malignant",
    (max("score_benign", "with_threshold") - 1e-12) AS "enough_to_be_chosen"
  FROM ldastats_stage_6
), ldastats_stage_8 AS MATERIALIZED (
  SELECT
    "kept_id",
    "odds_benign",
    "odds_malignant",
    ("odds_benign" + "odds_malignant") AS "total_odds",
    CASE
      WHEN "score_benign" >= "enough_to_be_chosen" THEN 0.0
      WHEN "with_threshold" >= "enough_to_be_chosen" THEN 1.0
    END AS "position_of_the_class"
  FROM ldastats_stage_7
), ldastats_stage_9 AS MATERIALIZED (
  SELECT
    "kept_id",
    "position_of_the_class",
    ("odds_benign" / "total_odds") AS "posterior_benign",
    ("odds_malignant" / "total_odds") AS "posterior_malignant"
  FROM ldastats_stage_8
)
SELECT
  "kept_id" AS "id",
  CASE "position_of_the_class" WHEN 0 THEN 'benign' WHEN 1 THEN 'malignant' END AS "predicted",
  "posterior_benign" AS "posterior_benign",
  "posterior_malignant" AS "posterior_malignant"
FROM ldastats_stage_9
