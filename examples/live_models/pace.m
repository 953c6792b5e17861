% The model of pace.py in Octave 7 or later, using only what MATLAB has too.
%
% gazerig present --model "run:octave --quiet --norc pace.m" --tracker mouse --participant p01 --out data/p01

value = 0.5;
last_word = [];
while true
    request = jsondecode(input('', 's'));  % fgetl would wait for the first letter of the next line
    reply = struct('id', request.id);
    switch request.type
        case 'shutdown'
            break
        case 'start'
            reply.labels = {'skimming', 'reading'};
        case 'page'
            value = 0.5;
            last_word = [];
        case 'fixation'
            if ~isempty(request.word_index)  % null arrives as []
                if ~isempty(last_word)
                    is_short = abs(request.word_index - last_word) <= 1;
                    value = value + 0.1 * (is_short - value);
                end
                last_word = request.word_index;
            end
            reply.value = value;
        case 'next_document'
            words = arrayfun(@(each) numel(regexp(each.text, '\S+')), request.candidates);
            [~, shortest] = min(words);
            reply.document = request.candidates(shortest).id;
    end
    fprintf('%s\n', jsonencode(reply));
    if exist('OCTAVE_VERSION', 'builtin')
        fflush(stdout);
    end
end
