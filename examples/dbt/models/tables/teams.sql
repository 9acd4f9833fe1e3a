SELECT
    team_id,
    ['Lyon', 'Osaka', 'Lima', 'Gdansk', 'Nairobi'][1 + team_id % 5] AS office
FROM generate_series(1, 40) AS numbers(team_id)
